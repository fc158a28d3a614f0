/** Cases for a journal that stores pictures apart from its commits. One that leaves them in place passes them anyway. */
import type { SessionEvent } from "keelson/engine"
import { outcomeOf, rule, same } from "./case.js"
import { awkwardTexts, commit, entry } from "./samples.js"

const showing = (...urls: ReadonlyArray<string>): ReadonlyArray<SessionEvent> => [
  {
    _tag: "ToolFinished",
    id: "call",
    result: { _tag: "Completed", output: "", attachments: urls.map((url) => ({ mime: "image/png", url })) },
  },
]

const picture = (filler: string, length = 5000) => `data:image/png;base64,${filler.repeat(length)}`

export const pictures = [
  rule("pictures come back unchanged, whatever their text", function* (journal) {
    const odd = [...awkwardTexts, "$& \u0002"].flatMap((text) => [picture("a") + text, `data:${text}${picture("b")}`])
    const events = showing(picture("c", 1_500_000), picture("😀", 400_000), picture("d"), picture("d"), ...odd)
    yield* journal.append(entry("a", 1, { events }))
    yield* same("the events read", (yield* journal.read("a"))[0]?.events, events)
    yield* same("the events since the start", (yield* journal.since(0, 1))[0]?.events, events)
  }),

  rule("a picture outlasts a refused commit and a removed session that had it too", function* (journal) {
    const events = showing(picture("a"))
    for (const id of ["a", "b"]) yield* journal.append(entry(id, 1, { events }))
    yield* same("the repeat", yield* outcomeOf(journal.append(entry("b", 1, { events }))), "a conflict on seq")
    yield* journal.remove(commit("a", 2))
    yield* same("the events of the other session", (yield* journal.read("b"))[0]?.events, events)
    yield* journal.remove(commit("b", 2))
    yield* journal.append(entry("c", 1, { events }))
    yield* same("the events of a later session", (yield* journal.read("c"))[0]?.events, events)
  }),
]
