/** What the simulated product's backend does: it decides, answers from outside, and acts for its tenants. */
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { Hooks, SessionsService } from "keelson/engine"
import type { DeferredCall } from "keelson/protocol"
import type { Auditor } from "./auditor.js"
import { nth } from "./person.js"
import type { Product } from "./product.js"
import type { Action } from "./story.js"
import { signalName } from "./workflow-tools.js"

export const tenants = ["acme", "globex"] as const

/** A user of every tenant, who owns nothing and is given sessions for a while. */
const guest = "guest"

/** Every tenant uses the same one. */
export const key = "chat"

export class Host {
  /** How many of the next calls of `onNotice` fail. */
  hookFailures = 0
  private marks = 0
  private signals = 0
  private readonly auditor: Auditor
  private readonly product: Product

  constructor(auditor: Auditor, product: Product) {
    this.product = product
    this.auditor = auditor
  }

  /** It fails after the host's own hook has run, which therefore hears some notices twice. */
  readonly onNotice: Hooks["onNotice"] = (notice, context) =>
    Effect.suspend(() => {
      const { sessionID, tenant } = context
      this.auditor.shownTo(tenant, sessionID, "a notice")
      const acknowledge = () =>
        this.hookFailures-- > 0
          ? Effect.fail("The webhook is down.")
          : Effect.sync(() => this.auditor.sessions.get(sessionID)?.timers.heard(notice.id))
      return this.product.onNotice ? Effect.andThen(this.product.onNotice(notice, context), acknowledge) : acknowledge()
    })

  /** Replies wait in one line with the notices, so the same order is checked. */
  readonly onReply: Hooks["onReply"] = (reply, context) =>
    Effect.gen({ self: this }, function* () {
      this.auditor.shownTo(context.tenant, reply.sessionID, "a reply")
      const own = this.product.hooks.onReply?.(reply, context)
      if (Effect.isEffect(own)) yield* own as Effect.Effect<unknown, unknown>
      if (this.hookFailures-- > 0) return yield* Effect.fail("The channel is down.")
      return this.auditor.sessions.get(reply.sessionID)?.timers.heard(reply.id)
    })

  /** With `again`, a call that may already have its outcome. */
  pick(which: number | undefined, again = false): DeferredCall | undefined {
    const calls = [...this.auditor.sessions.values()].flatMap(({ deferrals: { asked, open } }) =>
      again ? asked.toReversed() : asked.filter(({ id }) => open.has(id)),
    )
    return nth(calls, which)
  }

  resolve(
    sessions: SessionsService,
    { id, kind, sessionID, tool }: DeferredCall,
    { refuses, edits }: Omit<Extract<Action, { do: "resolve" }>, "do"> = {},
  ) {
    const mark = ++this.marks
    if (kind === "result") return sessions.submitResult(id, `[outside ${mark}]`, { isError: refuses })
    const input = edits && !refuses && !this.auditor.calls.tools.has(tool) ? { cents: -mark } : undefined
    const decision = { approved: !refuses, by: `manager ${mark}`, input }
    this.auditor.sessions.get(sessionID)?.deferrals.decisions.set(decision.by, decision)
    return sessions.decide(id, decision)
  }

  signal(sessions: SessionsService, sessionID: string, again = false) {
    const id = `signal ${again ? this.signals : ++this.signals}`
    return sessions.signal(sessionID, signalName, id, { id })
  }

  /** Another tenant tries the session and a waiting call, and must be refused each time. */
  trespass(all: SessionsService, sessionID: string, which: number | undefined) {
    const { auditor } = this
    const attempt = (id: string, act: (sessions: SessionsService) => Effect.Effect<unknown, unknown>) => {
      const stranger = auditor.sessions.get(id)?.tenant === tenants[0] ? tenants[1] : tenants[0]
      return Effect.ignore(Effect.map(act(all.tenant(stranger)), () => auditor.shownTo(stranger, id, "a command")))
    }
    const call = this.pick(which)
    const tenant = auditor.sessions.get(sessionID)?.tenant ?? tenants[0]
    const asGuest = all.tenant(tenant).user(guest).messages(sessionID)
    return Effect.all([
      Effect.ignore(Effect.map(asGuest, () => auditor.shownTo(tenant, sessionID, "a command", guest))),
      call ? attempt(call.sessionID, (sessions) => this.resolve(sessions, call)) : Effect.void,
      attempt(sessionID, (sessions) => sessions.messages(sessionID)),
      attempt(sessionID, (sessions) => sessions.promptAsync(sessionID, { text: "Hello." })),
      attempt(sessionID, (sessions) => sessions.abort(sessionID)),
    ])
  }

  /** Opens the tenant's conversation by its key, reads all its lists, and shares it or takes the share away. */
  readonly browse = Effect.fnUntraced(function* (this: Host, all: SessionsService, tenant: string) {
    const sessions = all.tenant(tenant)
    const opened = yield* sessions.create({ ...this.product.newSession(), key })
    const { permissions, questions, approvals, calls } = yield* sessions.requests()
    const shown = [
      opened.id,
      ...(yield* sessions.list()).map(({ id }) => id),
      ...Object.keys(yield* sessions.statuses),
      ...[...permissions, ...questions, ...approvals, ...calls].map(({ sessionID }) => sessionID),
    ]
    for (const id of shown) this.auditor.shownTo(tenant, id, "a list")
    const own = sessions.user(guest)
    for (const { id } of yield* own.list()) this.auditor.shownTo(tenant, id, "a list", guest)
    yield* this.share(sessions, opened.id, opened.sharedWith?.length ? [] : [guest])
  })

  share(sessions: SessionsService, sessionID: string, users: ReadonlyArray<string>) {
    const shares = this.auditor.sessions.get(sessionID)?.shares
    if (!shares) return Effect.void
    shares.unfinished++
    return Effect.map(sessions.share(sessionID, users), () => shares.unfinished--)
  }

  listen(all: SessionsService, tenant: string) {
    const hear = (sessions: SessionsService, user?: string) =>
      Stream.runForEach(sessions.events(), ({ type, properties }) =>
        Effect.sync(() => "sessionID" in properties && this.auditor.shownTo(tenant, properties.sessionID, type, user)),
      )
    const own = all.tenant(tenant)
    return Effect.all([hear(own), Effect.forever(hear(own.user(guest), guest))], { concurrency: 2, discard: true })
  }

  erase(all: SessionsService, tenant: string) {
    const owned = [...this.auditor.sessions.values()].filter((books) => books.tenant === tenant)
    return Effect.map(all.tenant(tenant).erase(), () =>
      this.auditor.check(
        owned.every(({ ledger }) => ledger.deleted),
        "tenants-apart",
        `a session of ${tenant} outlived its erasure`,
      ),
    )
  }
}
