/** Cases for `append` and `remove`, one writer at a time. */
import type { SessionEvent } from "keelson/engine"
import { ascending, outcomeOf, rule, same } from "./case.js"
import { awkwardTexts, commit, entry, fullHead, withoutHosting } from "./samples.js"

export const writing = [
  rule("starts empty, with an id", function* (journal) {
    yield* same("whether it has an id", journal.id.length > 0, true)
    yield* same("position", yield* journal.position, 0)
    yield* same("read(a)", yield* journal.read("a"), [])
    yield* same("since(0)", yield* journal.since(0, 10), [])
    yield* same("list()", yield* journal.list({}), [])
    yield* same("head(a)", yield* journal.head("a"), undefined)
    yield* same("findInput(m)", yield* journal.findInput("m"), undefined)
  }),

  rule("gives back any text unchanged", function* (journal) {
    for (const [index, title] of awkwardTexts.entries()) {
      const stored = entry("a", index + 1, { title })
      const before = yield* journal.position
      const commits = [{ ...stored.commit, position: yield* journal.append(stored) }]
      yield* same("read(a)", yield* journal.read("a", { after: index }), commits)
      yield* same("since()", yield* journal.since(before, 10), commits)
      yield* same("head(a)", yield* journal.head("a"), stored.head)
      yield* same("list()", yield* journal.list({}), [stored.head])
    }
  }),

  rule("keeps every field of the latest head, and none of an earlier one", function* (journal) {
    const head = journal.usage ? fullHead : withoutHosting(fullHead)
    for (const next of [{ ...entry("a", 1), head }, entry("a", 2)]) {
      yield* journal.append(next)
      yield* same("head(a)", yield* journal.head("a"), next.head)
      yield* same("list()", yield* journal.list({}), [next.head])
    }
  }),

  rule("keeps the order of an object's keys, on which providers' caches depend", function* (journal) {
    const metadata = { zebra: 1, a: { long: null, b: [] } }
    yield* journal.append(entry("a", 1, { events: [{ _tag: "ToolNoted", id: "call", metadata }] }))
    const event = (yield* journal.read("a"))[0]?.events[0]
    yield* same("the metadata", event?._tag === "ToolNoted" && JSON.stringify(event.metadata), JSON.stringify(metadata))
  }),

  rule("stores a commit of 16 MB, and one of 2,000 events and inputs", function* (journal) {
    const inputs = Array.from({ length: 2000 }, (_, n) => `m${n}`)
    const many = inputs.map((title): SessionEvent => ({ _tag: "Updated", title }))
    const long: SessionEvent = { _tag: "Updated", title: "0123456789abcdef".repeat(2 ** 20) }
    for (const next of [entry("a", 1, { events: [long] }), entry("b", 1, { events: many, inputs })]) {
      const position = yield* journal.append(next)
      yield* same("read()", yield* journal.read(next.commit.sessionID), [{ ...next.commit, position }])
    }
    yield* same("findInput(m1999)", yield* journal.findInput("m1999"), { sessionID: "b", seq: 1 })
  }),

  rule("tells apart ids that differ only in case, accent or padding", function* (journal) {
    const ids = ["e", "E", "é", "e\u0301", "e ", "1", "01", "__proto__"]
    for (const id of ids) yield* journal.append(entry(id, 1, { inputs: [id] }))
    for (const id of ids) {
      yield* same(`findInput("${id}")`, yield* journal.findInput(id), { sessionID: id, seq: 1 })
      yield* same(`head("${id}")`, yield* journal.head(id), entry(id, 1).head)
    }
  }),

  rule("finds nothing, and does not fail, under an id of any text", function* (journal) {
    yield* journal.append(entry("before ", 1, { inputs: ["before "], directory: "before " }))
    for (const id of awkwardTexts) {
      const found = [yield* journal.head(id), yield* journal.findInput(id), yield* journal.read(id)]
      const listed = [yield* journal.list({ directory: id }), yield* journal.list({ parentID: id })]
      yield* same(`look-ups of ${JSON.stringify(id)}`, [...found, ...listed], [undefined, undefined, [], [], []])
    }
  }),

  rule("refuses a stale or skipped seq and a used input id, and stores nothing of them", function* (journal) {
    const first = entry("a", 1, { inputs: ["m"] })
    const position = yield* journal.append(first)
    const refusals = [
      ["a stale seq", entry("a", 1, { inputs: ["n"], title: "late" }), "seq"],
      ["a skipped seq", entry("a", 3, { inputs: ["n"] }), "seq"],
      ["a new session's seq of 2", entry("b", 2), "seq"],
      ["the session's own input id", entry("a", 2, { inputs: ["n", "m"] }), "input"],
      ["another session's input id", entry("b", 1, { inputs: ["n", "m"] }), "input"],
      ["one input id twice", entry("b", 1, { inputs: ["n", "n"] }), "input"],
    ] as const
    for (const [what, wrong, on] of refusals) {
      yield* same(`an append with ${what}`, yield* outcomeOf(journal.append(wrong)), `a conflict on ${on}`)
      yield* same(`after ${what}, since(0)`, yield* journal.since(0, 10), [{ ...first.commit, position }])
      yield* same(`after ${what}, position`, yield* journal.position, position)
      yield* same(`after ${what}, list()`, yield* journal.list({}), [first.head])
      yield* same(`after ${what}, findInput(n)`, yield* journal.findInput("n"), undefined)
    }
    yield* journal.append(entry("a", 2, { inputs: ["n"] }))
    yield* same("findInput(m)", yield* journal.findInput("m"), { sessionID: "a", seq: 1 })
    yield* same("findInput(n)", yield* journal.findInput("n"), { sessionID: "a", seq: 2 })
  }),

  rule("a removed session leaves only its tombstone, and its positions are not used again", function* (journal) {
    const other = entry("b", 1, { inputs: ["n"] })
    const kept = { ...other.commit, position: yield* journal.append(other) }
    const last = yield* journal.append(entry("a", 1, { inputs: ["m"], active: true, directory: "/x", parentID: "b" }))
    const tombstone = { ...commit("a", 2), position: yield* journal.remove(commit("a", 2)) }
    yield* same("read(a)", yield* journal.read("a"), [tombstone])
    yield* same("read(a) after its first commit", yield* journal.read("a", { after: 1 }), [tombstone])
    yield* same("since(0) with a limit of 2", yield* journal.since(0, 2), [kept, tombstone])
    yield* same("position", yield* journal.position, tombstone.position)
    yield* same("head(a)", yield* journal.head("a"), undefined)
    yield* same("list()", yield* journal.list({}), [other.head])
    for (const query of [{ active: true }, { directory: "/x" }, { parentID: "b" }] as const) {
      yield* same(`list(${JSON.stringify(query)})`, yield* journal.list(query), [])
    }
    yield* same("findInput(m)", yield* journal.findInput("m"), undefined)
    yield* same("findInput(n)", yield* journal.findInput("n"), { sessionID: "b", seq: 1 })
    const next = yield* journal.append(entry("b", 2, { inputs: ["m"] }))
    yield* ascending("the positions", [kept.position, last, tombstone.position, next])
  }),

  rule("a tombstone needs the next seq, and nothing follows it", function* (journal) {
    yield* journal.append(entry("a", 1))
    for (const seq of [1, 3]) {
      yield* same(`a removal at ${seq}`, yield* outcomeOf(journal.remove(commit("a", seq))), "a conflict on seq")
    }
    yield* same("head(a)", yield* journal.head("a"), entry("a", 1).head)
    yield* journal.remove(commit("a", 2))
    for (const seq of [1, 2, 3]) {
      yield* same(`a later append at ${seq}`, yield* outcomeOf(journal.append(entry("a", seq))), "a conflict on seq")
      yield* same(`a later removal at ${seq}`, yield* outcomeOf(journal.remove(commit("a", seq))), "a conflict on seq")
    }
  }),
]
