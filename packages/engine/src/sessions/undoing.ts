/** Takes back, or does again, what the tool calls of some messages changed outside the journal. */
import * as Effect from "effect/Effect"
import { type Message, type ReadError, RewindRefused } from "keelson/protocol"
import type { Commit } from "../domain/commit.js"
import type { Tool, Undo, UndoStep } from "../domain/tool.js"
import type { Journal } from "../ports/journal.js"
import { cutAt, readHistory } from "../transcript/history.js"
import { foldTranscript } from "../transcript/transcript.js"

interface Finished extends Omit<UndoStep, "direction"> {
  readonly id: string
  readonly end: number
}

export const messagesIn = (directory: string | undefined, history: ReadonlyArray<Commit>): ReadonlyArray<Message> =>
  foldTranscript(directory, history).entries.map(({ message }) => message)

/** The calls that ran for these messages, subagents' included. Those of a copied message ran for another session. */
const readCalls = Effect.fnUntraced(function* (
  journal: Journal["Service"],
  history: ReadonlyArray<Commit>,
  messages: ReadonlyArray<Message>,
): Effect.fn.Return<ReadonlyArray<Finished>, ReadError> {
  const events = history.flatMap((commit) => commit.events)
  const ran = new Set(events.flatMap((event) => (event._tag === "ToolFinished" ? [event.id] : [])))
  const parts = messages.flatMap((message) => message.parts).filter(({ id }) => ran.has(id))
  const calls = parts.flatMap((part): ReadonlyArray<Finished> => {
    if (part.type !== "tool" || part.state.status !== "completed") return []
    const { input, metadata, time } = part.state
    return [{ id: part.id, tool: part.tool, input, metadata, end: time.end ?? time.start }]
  })
  const partIDs = new Set(parts.map(({ id }) => id))
  const tasks = events.filter((event) => event._tag === "Delegated").filter(({ partID }) => partIDs.has(partID))
  for (const sessionID of new Set(tasks.map((task) => task.sessionID))) {
    const head = yield* journal.head(sessionID)
    if (!head) continue
    const below = yield* readHistory(journal, sessionID, cutAt(head.seq + 1))
    const all = messagesIn(head.info.directory, below)
    // A subagent may have had earlier tasks, which stand.
    const first = all.findIndex(({ info }) => tasks.some(({ inputID }) => inputID === info.id))
    if (first >= 0) calls.push(...(yield* readCalls(journal, below, all.slice(first))))
  }
  return calls
})

export const readSteps = (
  journal: Journal["Service"],
  history: ReadonlyArray<Commit>,
  messages: ReadonlyArray<Message>,
): Effect.Effect<ReadonlyArray<UndoStep>, ReadError> =>
  Effect.map(readCalls(journal, history, messages), (calls) =>
    calls
      .toSorted((a, b) => a.end - b.end || (a.id < b.id ? -1 : 1))
      .map(({ tool, input, metadata }) => ({ tool, input, metadata, direction: "redo" })),
  )

export const reversed = (steps: ReadonlyArray<UndoStep>): ReadonlyArray<UndoStep> =>
  steps.toReversed().map((step) => ({ ...step, direction: step.direction === "undo" ? "redo" : "undo" }))

/** Takes the steps and then runs `commit`. If anything fails, the steps already taken are taken back. */
export const withSteps = <A, E>(
  tools: ReadonlyArray<Tool>,
  steps: ReadonlyArray<UndoStep>,
  commit: Effect.Effect<A, E>,
): Effect.Effect<A, E | RewindRefused> => {
  const undoOf = new Map(tools.map(({ name, undo }) => [name, undo]))
  const around = (rest: Effect.Effect<A, E | RewindRefused>, undo: Undo | undefined) => {
    if (!undo) return rest
    const own = steps.filter(({ tool }) => undoOf.get(tool) === undo)
    const takeBack = () =>
      Effect.catch(undo(reversed(own)), ({ message }) => Effect.logError(`A failed rewind left a change: ${message}`))
    return undo(own).pipe(
      Effect.mapError(({ message }) => new RewindRefused({ message })),
      Effect.andThen(Effect.onError(rest, takeBack)),
    )
  }
  return Effect.uninterruptible([...new Set(steps.map(({ tool }) => undoOf.get(tool)))].reduceRight(around, commit))
}
