/** Routes for a tenant as a whole: what it has used, and its erasure. */
import * as Effect from "effect/Effect"
import * as HttpApiBuilder from "effect/http-api/HttpApiBuilder"
import { Sessions, type SessionsService } from "keelson/engine"
import { InvalidInput } from "keelson/protocol"
import { Api } from "keelson/protocol/api"

/** Confines the service to the tenant that a request names, if it names one. */
export const within = (
  sessions: SessionsService,
  tenant: string | undefined,
): Effect.Effect<SessionsService, InvalidInput> =>
  Effect.suspend(() => {
    try {
      return Effect.succeed(tenant === undefined ? sessions : sessions.tenant(tenant))
    } catch (error) {
      return error instanceof InvalidInput ? Effect.fail(error) : Effect.die(error)
    }
  })

export const tenantRoutes = HttpApiBuilder.group(
  Api,
  "tenant",
  Effect.fnUntraced(function* (handlers) {
    const sessions = yield* Sessions
    return handlers.handleAll({
      usage: ({ query }) => Effect.flatMap(within(sessions, query.tenant), (own) => own.usage()),
      erase: ({ params }) => Effect.flatMap(within(sessions, params.tenant), (own) => Effect.as(own.erase(), true)),
    })
  }),
)
