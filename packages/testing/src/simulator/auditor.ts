/** Sees every commit and every model request of a simulation, and remembers the first thing that is wrong. */
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { type Commit, type ModelRequest, replaySession, SessionEvent, type StateView } from "keelson/engine"
import { Doubts } from "./doubts.js"
import { Ledger } from "./ledger.js"
import { Objectives } from "./objectives.js"
import type { Check, Violation } from "./violation.js"

interface Books {
  readonly ledger: Ledger
  readonly objectives: Objectives
  readonly doubts: Doubts
  readonly replay: (commit: Commit) => StateView
  /** What the stored commits replay to, by `seq`. */
  readonly views: Map<number, StateView>
}

const decodeEvents = Schema.decodeUnknownOption(Schema.fromJsonString(Schema.Array(SessionEvent)))

/** As JSON sees them: a key's order does not count, nor does a key whose value is undefined. */
const same = (a: unknown, b: unknown): boolean => {
  if (!Predicate.isObjectOrArray(a) || !Predicate.isObjectOrArray(b)) return a === b
  const agrees = (key: string) => same(Reflect.get(a, key), Reflect.get(b, key))
  return Object.keys(a).every(agrees) && Object.keys(b).every((key) => key in a || agrees(key))
}

export class Auditor {
  violation: Violation | undefined
  commits = 0
  readonly sessions = new Map<string, Books>()
  readonly suspected = new Set<string>()
  readonly redirects = new Set<string>()
  /** The ids of the inputs that the person meant as objections. */
  readonly objections = new Set<string>()
  readonly storedInputs = new Set<string>()

  readonly check: Check = (holds, invariant, detail) => {
    if (!holds) this.violation ??= { invariant, detail }
  }

  committed(commit: Commit, writer: string): void {
    const { sessionID, seq } = commit
    const books = this.sessions.get(sessionID) ?? {
      ledger: new Ledger(this.check, this.suspected),
      objectives: new Objectives(this.check, this.redirects),
      doubts: new Doubts(this.check, this.objections),
      replay: replaySession(sessionID),
      views: new Map<number, StateView>(),
    }
    this.sessions.set(sessionID, books)
    this.commits++
    books.ledger.record(commit, writer)
    books.objectives.record(commit)
    books.doubts.record(commit)
    for (const event of commit.events) if (event._tag === "InputAccepted") this.storedInputs.add(event.input.id)
    const stored = decodeEvents(JSON.stringify(commit.events))
    this.check(stored._tag === "Some", "replay-equals-live", `commit ${seq} of ${sessionID} cannot be read back`)
    if (stored._tag === "Some") books.views.set(seq, books.replay({ ...commit, events: stored.value }))
  }

  sawLive(view: StateView): void {
    const replayed = this.sessions.get(view.info.id)?.views.get(view.seq)
    if (same(view, replayed)) return
    this.check(false, "replay-equals-live", `live: ${JSON.stringify(view)}\nreplayed: ${JSON.stringify(replayed)}`)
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
