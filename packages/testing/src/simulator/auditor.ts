/** Sees every commit and every model request of a simulation, and remembers the first thing that is wrong. */
import * as Schema from "effect/Schema"
import { type Commit, type ModelRequest, replaySession, SessionEvent, type StateView } from "keelson/engine"
import { Ledger } from "./ledger.js"
import { Objectives } from "./objectives.js"
import type { Check, Violation } from "./violation.js"

interface Books {
  readonly ledger: Ledger
  readonly objectives: Objectives
  readonly replay: (commit: Commit) => StateView
  /** What the stored commits replay to, by `seq`. */
  readonly views: Map<number, string>
}

const decodeEvents = Schema.decodeUnknownOption(Schema.fromJsonString(Schema.Array(SessionEvent)))

/** Keys are sorted, since a decoded event has them in the schema's order and a live one need not. */
const canonical = (value: unknown): string => {
  if (typeof value !== "object" || value === null) return JSON.stringify(value)
  const entries = Object.entries(value).filter(([, item]) => item !== undefined)
  return `{${entries
    .map(([key, item]) => `${key}:${canonical(item)}`)
    .toSorted()
    .join()}}`
}

export class Auditor {
  violation: Violation | undefined
  commits = 0
  readonly sessions = new Map<string, Books>()
  readonly suspected = new Set<string>()
  readonly redirects = new Set<string>()
  readonly storedInputs = new Set<string>()

  readonly check: Check = (holds, invariant, detail) => {
    if (!holds) this.violation ??= { invariant, detail }
  }

  committed(commit: Commit, writer: string): void {
    const { sessionID, seq } = commit
    const books = this.sessions.get(sessionID) ?? {
      ledger: new Ledger(this.check, this.suspected),
      objectives: new Objectives(this.check, this.redirects),
      replay: replaySession(sessionID),
      views: new Map<number, string>(),
    }
    this.sessions.set(sessionID, books)
    this.commits++
    books.ledger.record(commit, writer)
    books.objectives.record(commit)
    for (const event of commit.events) if (event._tag === "InputAccepted") this.storedInputs.add(event.input.id)
    const stored = decodeEvents(JSON.stringify(commit.events))
    this.check(stored._tag === "Some", "replay-equals-live", `commit ${seq} of ${sessionID} cannot be read back`)
    if (stored._tag === "Some") books.views.set(seq, canonical(books.replay({ ...commit, events: stored.value })))
  }

  sawLive(view: StateView): void {
    const replayed = this.sessions.get(view.info.id)?.views.get(view.seq)
    const live = canonical(view)
    if (live !== replayed) this.check(false, "replay-equals-live", `live: ${live}\nreplayed: ${replayed}`)
  }

  sawRequest(request: ModelRequest): void {
    const last = request.messages.at(-1)
    const answerable = last?.role === "user" || last?.content.some(({ type }) => type === "tool")
    this.check(answerable, "newest-last", "the request ends with the model's own words")
    this.sessions.get(request.sessionID)?.objectives.inspect(request)
  }

  get atRest(): boolean {
    return [...this.sessions.values()].every(({ ledger }) => ledger.atRest)
  }
}
