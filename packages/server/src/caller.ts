/** Who sent the request that is being answered, and the sessions that exist for them. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { SessionsService } from "keelson/engine"
import { InvalidInput } from "keelson/protocol"
import { Forbidden } from "keelson/protocol/api"

/** A caller who may chat in one tenant's sessions, and no more. */
export interface TenantCaller {
  readonly tenant: string
  /** The agents that this caller may name. One who names none gets the session's, or the default. */
  readonly agents?: ReadonlyArray<string> | undefined
}

/** `undefined` is an admin, as everyone is who passes the guard of keelson's own server. */
export const CurrentCaller = Context.Reference<TenantCaller | undefined>("keelson/server/CurrentCaller", {
  defaultValue: () => undefined,
})

/** The sessions of the caller's tenant. An admin gets them all, or those of the tenant that the request names. */
export const callerSessions = (
  sessions: SessionsService,
  named?: string,
): Effect.Effect<SessionsService, InvalidInput | Forbidden> =>
  CurrentCaller.use((caller): Effect.Effect<SessionsService, InvalidInput | Forbidden> => {
    const tenant = caller?.tenant ?? named
    if (named !== undefined && named !== tenant) {
      return Effect.fail(new Forbidden({ message: "Only an admin may name another tenant" }))
    }
    try {
      return Effect.succeed(tenant === undefined ? sessions : sessions.tenant(tenant))
    } catch (error) {
      return error instanceof InvalidInput ? Effect.fail(error) : Effect.die(error)
    }
  })

/** Fails unless the caller may choose this agent. */
export const checkAgent = (agent: string | undefined): Effect.Effect<void, Forbidden> =>
  CurrentCaller.use((caller) =>
    agent === undefined || caller === undefined || caller.agents?.includes(agent)
      ? Effect.void
      : Effect.fail(new Forbidden({ message: `This caller may not choose the agent ${JSON.stringify(agent)}` })),
  )

/** The same service, with each call confined to the caller for whom it runs, so that no route can forget to. */
export const confinedToCaller = (all: SessionsService): SessionsService => {
  const own = CurrentCaller.useSync((caller) => (caller === undefined ? all : all.tenant(caller.tenant)))
  const special: Partial<SessionsService> = {
    tenant: all.tenant,
    statuses: Effect.flatMap(own, (sessions) => sessions.statuses),
    events: (options) => Stream.unwrap(Effect.map(own, (sessions) => sessions.events(options))),
  }
  const method =
    (name: string) =>
    (...args: ReadonlyArray<unknown>) =>
      Effect.flatMap(own, (sessions) => Reflect.get(sessions, name)(...args))
  return { ...all, ...Object.fromEntries(Object.keys(all).map((name) => [name, method(name)])), ...special }
}
