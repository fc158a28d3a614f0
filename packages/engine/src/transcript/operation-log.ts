/** What the journal holds of one workflow's operations. */
import * as Effect from "effect/Effect"
import type { Commit } from "../domain/commit.js"
import { operationKey, type OperationOutcome } from "../domain/events/operations.js"
import type { EventOf } from "../domain/events/session-event.js"
import { type CommitReader, walk } from "./scan.js"

export interface Ended {
  readonly outcome: OperationOutcome
  /** Its place among the outcomes, which decides a race. */
  readonly order: number
  readonly at: number
}

/** What a `once` has left in the world. */
export interface Trace {
  readonly name: string
  /** Of the try that left it. */
  readonly key: string
  readonly state: "undoable" | "undone" | "stays" | "unknown"
  readonly why?: string | undefined
}

/** Gives the logs a session's commits after `after`. It reads them all first, so that a failed read can be tried again. */
export const absorbAll = Effect.fnUntraced(function* (
  journal: CommitReader,
  sessionID: string,
  after: number,
  logs: ReadonlyArray<OperationLog>,
) {
  const commits: Array<Commit> = []
  yield* walk(journal, sessionID, { after, limit: 64 }, (commit) => {
    if (commit.events.some(({ _tag }) => _tag === "OperationBegan" || _tag === "OperationEnded")) commits.push(commit)
    return false
  })
  for (const commit of commits) for (const log of logs) log.absorb(commit)
})

export class OperationLog {
  readonly began = new Map<string, EventOf<"OperationBegan">>()
  readonly ended = new Map<string, Ended>()
  private readonly partID: string

  constructor(partID: string) {
    this.partID = partID
  }

  /** Takes each commit once, in order. */
  absorb({ events, at }: Commit): void {
    for (const event of events) {
      if ((event._tag !== "OperationBegan" && event._tag !== "OperationEnded") || event.partID !== this.partID) continue
      if (event._tag === "OperationBegan") this.began.set(operationKey(event), event)
      else this.ended.set(operationKey(event), { outcome: event.outcome, order: this.ended.size, at })
    }
  }

  /** The last to have finished comes first. */
  traces(): ReadonlyArray<Trace> {
    const orderOf = ({ key }: Trace) => this.ended.get(key)?.order ?? this.ended.size
    return Array.from(this.began)
      .flatMap(([key, { kind, name, undoable }]): ReadonlyArray<Trace> => {
        const outcome = this.ended.get(key)?.outcome._tag ?? "Unknown"
        if (kind !== "once" || outcome === "Error") return []
        if (outcome === "Unknown") return [{ name, key, state: "unknown" }]
        const undo = this.ended.get(operationKey({ name, part: "undo" }))?.outcome
        if (!undo) return [{ name, key, state: undoable ? "undoable" : "stays" }]
        if (undo._tag === "Error") return [{ name, key, state: "stays", why: `its undo failed: ${undo.message}` }]
        return [
          undo._tag === "Unknown"
            ? { name, key, state: "unknown", why: "its undo was cut" }
            : { name, key, state: "undone" },
        ]
      })
      .toSorted((a, b) => orderOf(b) - orderOf(a))
  }
}
