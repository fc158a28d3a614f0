/** Who sent the request that is being answered, and the sessions that exist for them. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as HttpBody from "effect/http/HttpBody"
import * as Response from "effect/http/HttpServerResponse"
import * as Stream from "effect/Stream"
import type { SessionsService } from "keelson/engine"
import { type DeferredCall, InvalidInput, NotFound } from "keelson/protocol"
import { Forbidden } from "keelson/protocol/api"

/** A caller who may chat in one tenant's sessions, and no more. */
export interface TenantCaller {
  readonly tenant: string
  /** With it, the caller has only this user's sessions, and those shared with them. */
  readonly user?: string | undefined
  /** The agents that this caller may name. One who names none gets the session's, or the default. */
  readonly agents?: ReadonlyArray<string> | undefined
}

/** Everyone who passes the guard of keelson's own server is an admin. */
export type Admitted = TenantCaller | "admin"

const Admitted = Context.Reference<Admitted | undefined>("keelson/server/Admitted", { defaultValue: () => undefined })

/** Gives `undefined` for an admin. Work that has lost its caller dies, so that it never has an admin's rights. */
export const currentCaller: Effect.Effect<TenantCaller | undefined> = Admitted.use((who) =>
  who === undefined
    ? Effect.die(new Error("This work runs for no caller."))
    : Effect.succeed(who === "admin" ? undefined : who),
)

/** A streamed body is read after its route has returned, so it is given the caller too. */
export const answerAs = <E, R>(who: Admitted, answer: Effect.Effect<Response.HttpServerResponse, E, R>) =>
  Effect.map(Effect.provideService(answer, Admitted, who), (reply) => {
    if (reply.body._tag !== "Stream") return reply
    const { stream, contentType, contentLength } = reply.body
    const body = HttpBody.stream(Stream.provideService(stream, Admitted, who), contentType, contentLength)
    return Response.setBody(reply, body)
  })

/** The sessions of the caller's tenant. An admin gets them all, or those of the tenant that the request names. */
export const callerSessions = (
  sessions: SessionsService,
  named?: string,
  user?: string,
): Effect.Effect<SessionsService, InvalidInput | Forbidden> =>
  Effect.flatMap(currentCaller, (caller): Effect.Effect<SessionsService, InvalidInput | Forbidden> => {
    const tenant = caller?.tenant ?? named
    if (named !== undefined && named !== tenant) {
      return Effect.fail(new Forbidden({ message: "Only an admin may name another tenant" }))
    }
    try {
      const own = tenant === undefined ? sessions : sessions.tenant(tenant)
      return Effect.succeed(user === undefined ? own : own.user(user))
    } catch (error) {
      return error instanceof InvalidInput ? Effect.fail(error) : Effect.die(error)
    }
  })

/** Fails unless the caller may choose this agent. */
export const checkAgent = (agent: string | undefined): Effect.Effect<void, Forbidden> =>
  Effect.flatMap(currentCaller, (caller) =>
    agent === undefined || caller === undefined || caller.agents?.includes(agent)
      ? Effect.void
      : Effect.fail(new Forbidden({ message: `This caller may not choose the agent ${JSON.stringify(agent)}` })),
  )

/** Who a user's own decision is stored as having come from. */
export const theUser = "the user"

export const hostAnswers = ({ kind, tool }: Pick<DeferredCall, "kind" | "tool">): Forbidden =>
  new Forbidden({
    message: `Only the host may ${kind === "approval" ? "decide" : "give the result of"} this call of ${tool}`,
  })

/** Fails unless the caller may answer this call. */
export const checkAnswerer = Effect.fnUntraced(function* (
  sessions: SessionsService,
  kind: "approvals" | "calls",
  requestID: string,
) {
  const caller = yield* currentCaller
  if (caller === undefined) return
  const call = (yield* sessions.requests({ kind, id: requestID }))[kind][0]
  if (!call) return yield* new NotFound({ message: "No such call is waiting" })
  if (call.answeredBy !== "user") return yield* hostAnswers(call)
  if (caller.user !== undefined && (call.user ?? caller.user) !== caller.user)
    return yield* new Forbidden({ message: `Only the user who caused this call of ${call.tool} may answer it` })
})
