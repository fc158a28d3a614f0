/** Sees every commit and every model request of a simulation, and remembers the first thing that is wrong. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import {
  type Commit,
  type Journal,
  type ModelRequest,
  rebuildSnapshot,
  SessionEvent,
  type SessionSnapshot,
} from "keelson/engine"
import { replaySession, type StateView } from "#internal/engine"
import type { Calls } from "./calls.js"
import { Deferrals } from "./deferrals.js"
import { Doubts } from "./doubts.js"
import { Effects } from "./effects.js"
import { Failures } from "./failures.js"
import { Ledger } from "./ledger.js"
import { Objectives } from "./objectives.js"
import { Replies } from "./replies.js"
import { Shares } from "./shares.js"
import { Timers } from "./timers.js"
import type { Check, Violation } from "./violation.js"
import { Workflows } from "./workflows.js"

interface Books {
  readonly ledger: Ledger
  readonly objectives: Objectives
  readonly doubts: Doubts
  readonly deferrals: Deferrals
  readonly effects: Effects
  readonly timers: Timers
  readonly workflows: Workflows
  readonly replies: Replies
  readonly failures: Failures
  readonly shares: Shares
  readonly tenant: string | undefined
  readonly parentID: string | undefined
  readonly agent: string | undefined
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

export const isAtRest = ({ ledger, deferrals }: Books): boolean => ledger.atRest && deferrals.open.size === 0

export class Auditor {
  violation: Violation | undefined
  commits = 0
  readonly sessions = new Map<string, Books>()
  readonly suspected = new Set<string>()
  readonly redirects = new Set<string>()
  readonly calls: Calls
  private readonly hasHook: boolean

  constructor(hasHook: boolean, calls: Calls) {
    this.calls = calls
    this.hasHook = hasHook
  }

  readonly check: Check = (holds, invariant, detail) => {
    if (!holds) this.violation ??= { invariant, detail }
  }

  committed(commit: Commit, writer: string): void {
    const { sessionID, seq } = commit
    const books = this.sessions.get(sessionID) ?? this.openBooks(commit)
    this.sessions.set(sessionID, books)
    this.commits++
    books.shares.record(commit)
    books.replies.record(commit)
    books.failures.record(commit)
    books.workflows.record(commit)
    books.ledger.record(commit, writer)
    books.objectives.record(commit)
    books.doubts.record(commit)
    books.deferrals.record(commit)
    books.effects.record(commit)
    books.timers.record(commit)
    this.calls.record(commit, books.tenant)
    const stored = decodeEvents(JSON.stringify(commit.events))
    this.check(stored._tag === "Some", "replay-equals-live", `commit ${seq} of ${sessionID} cannot be read back`)
    if (stored._tag === "Some") books.views.set(seq, books.replay({ ...commit, events: stored.value }))
  }

  /** Something of a session has reached a tenant or its user, or code that acts for one. */
  shownTo(tenant: string | undefined, sessionID: string, what: string, user?: string): void {
    const { tenant: owner, shares } = this.sessions.get(sessionID) ?? {}
    if (user !== undefined)
      this.check(shares?.everHad.has(user), "tenants-apart", `${what} took ${sessionID} to ${user}`)
    this.check(owner === tenant, "tenants-apart", `${what} took ${sessionID} of ${owner} to ${tenant}`)
  }

  sawLive(view: StateView): void {
    const books = this.sessions.get(view.info.id)
    this.check(!books?.ledger.copying, "copy-is-whole", `${view.info.id} was shown while it was stored in part`)
    const replayed = books?.views.get(view.seq)
    if (same(view, replayed)) return
    this.check(false, "replay-equals-live", `live: ${JSON.stringify(view)}\nreplayed: ${JSON.stringify(replayed)}`)
  }

  /** Its engine may itself have started from a snapshot, so this checks the reading of one as well as the writing. */
  sawSnapshot({ sessionID, seq, text }: SessionSnapshot, journal: Journal["Service"]): void {
    const read: typeof journal.read = (id, range) =>
      journal.read(id, { ...range, before: Math.min(range?.before ?? Infinity, seq + 1) })
    const rebuilt = Effect.runSync(Effect.orDie(rebuildSnapshot({ read }, sessionID)))
    // A session that has been removed since has nothing to replay.
    if (rebuilt === undefined || same(JSON.parse(text), JSON.parse(rebuilt))) return
    this.check(false, "snapshot-equals-replay", `snapshot: ${text}\nreplayed: ${rebuilt}`)
  }

  sawRequest(request: ModelRequest): void {
    const last = request.messages.at(-1)
    const answerable = last?.role === "user" || last?.content.some(({ type }) => type === "tool")
    this.check(answerable, "newest-last", "the request ends with the model's own words")
    this.sessions.get(request.sessionID)?.objectives.inspect(request)
    this.sessions.get(request.sessionID)?.deferrals.inspect(request)
    this.sessions.get(request.sessionID)?.effects.inspect(request)
    this.sessions.get(request.sessionID)?.replies.inspect(request)
  }

  /** Once all is still, a subagent's session is shared as its root is. */
  checkFamilies(): void {
    for (const [id, books] of this.sessions) {
      let root = books
      for (let above; (above = this.sessions.get(root.parentID ?? ""));) root = above
      if (books.ledger.deleted || root.ledger.deleted || root.shares.unfinished > 0) continue
      const [own, roots] = [books.shares.sharedWith.join(), root.shares.sharedWith.join()]
      this.check(own === roots, "unshared-is-out", `${id} is shared with [${own}], and its root with [${roots}]`)
    }
  }

  get noticesHeard(): boolean {
    return [...this.sessions.values()].every(({ timers }) => timers.unheard.size === 0)
  }

  get atRest(): boolean {
    return [...this.sessions.values()].every(isAtRest)
  }

  private openBooks({ sessionID, events }: Commit): Books {
    const { tenant, parentID, agent } = events.find((event) => event._tag === "Created") ?? {}
    if (parentID) this.shownTo(tenant, parentID, "a subagent")
    return {
      tenant,
      parentID,
      agent,
      ledger: new Ledger(this.check, this.suspected),
      objectives: new Objectives(this.check, this.redirects),
      doubts: new Doubts(this.check, sessionID, this.sessions.get(parentID ?? "")?.doubts),
      deferrals: new Deferrals(this.check),
      effects: new Effects(this.check),
      timers: new Timers(this.check, this.hasHook),
      workflows: new Workflows(this.check, (id) => this.sessions.get(id)?.workflows),
      replies: new Replies(this.check),
      failures: new Failures(this.check),
      shares: new Shares(this.check),
      replay: replaySession(sessionID),
      views: new Map<number, StateView>(),
    }
  }
}
