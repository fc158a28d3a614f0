/** Routes for what waits on a person: permissions and questions. */
import * as Effect from "effect/Effect"
import * as HttpApiBuilder from "effect/http-api/HttpApiBuilder"
import { Sessions } from "keelson/engine"
import { Api } from "keelson/protocol/api"
import { json } from "../responses.js"

export const requestRoutes = HttpApiBuilder.group(
  Api,
  "request",
  Effect.fnUntraced(function* (handlers) {
    const sessions = yield* Sessions
    return handlers.handleAll({
      permissions: ({ query }) => Effect.map(sessions.requests(query.sessionID), (all) => json(all.permissions)),
      replyPermission: ({ params, payload }) =>
        Effect.as(sessions.replyPermission(params.requestID, payload.reply, payload.message), true),
      respond: ({ params, payload }) =>
        sessions.get(params.sessionID).pipe(
          Effect.andThen(() => sessions.replyPermission(params.permissionID, payload.response)),
          Effect.as(true),
        ),
      questions: ({ query }) => Effect.map(sessions.requests(query.sessionID), (all) => json(all.questions)),
      replyQuestion: ({ params, payload }) =>
        Effect.as(sessions.replyQuestion(params.requestID, payload.answers), true),
      rejectQuestion: ({ params }) => Effect.as(sessions.rejectQuestion(params.requestID), true),
    })
  }),
)
