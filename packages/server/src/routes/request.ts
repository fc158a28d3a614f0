/** Routes for what waits on someone: permissions, questions, approvals and results from outside. */
import * as Effect from "effect/Effect"
import * as HttpApiBuilder from "effect/http-api/HttpApiBuilder"
import * as HttpServerResponse from "effect/http/HttpServerResponse"
import { Sessions } from "keelson/engine"
import type { RequestKind, RequestQuery } from "keelson/protocol"
import { Api } from "keelson/protocol/api"
import { callerSessions, checkAnswerer, currentCaller, theUser } from "../caller.js"
import { longJson } from "../responses.js"

type Narrowing = Pick<RequestQuery, "sessionID" | "limit" | "before"> & { readonly tenant?: string | undefined }

export const requestRoutes = HttpApiBuilder.group(
  Api,
  "request",
  Effect.fnUntraced(function* (handlers) {
    const sessions = yield* Sessions
    const list = (kind: RequestKind, { sessionID, tenant, limit, before }: Narrowing) =>
      callerSessions(sessions, tenant).pipe(
        Effect.flatMap((own) => own.requests({ kind, sessionID: sessionID || undefined, limit, before })),
        Effect.map(({ [kind]: found, next }) =>
          limit === undefined && before === undefined
            ? longJson(found.toReversed())
            : HttpServerResponse.setHeaders(longJson(found), next === undefined ? {} : { "x-next-cursor": next }),
        ),
      )
    return handlers.handleAll({
      permissions: ({ query }) => list("permissions", query),
      replyPermission: ({ params, payload }) =>
        Effect.as(sessions.replyPermission(params.requestID, payload.reply, payload.message), true),
      respond: ({ params, payload }) =>
        sessions.get(params.sessionID).pipe(
          Effect.andThen(() => sessions.replyPermission(params.permissionID, payload.response)),
          Effect.as(true),
        ),
      questions: ({ query }) => list("questions", query),
      replyQuestion: ({ params, payload }) =>
        Effect.as(sessions.replyQuestion(params.requestID, payload.answers), true),
      rejectQuestion: ({ params }) => Effect.as(sessions.rejectQuestion(params.requestID), true),
      approvals: ({ query }) => list("approvals", query),
      decide: Effect.fnUntraced(function* ({ params, payload }) {
        yield* checkAnswerer(sessions, "approvals", params.requestID)
        const { approved, reason } = payload
        yield* sessions.decide(params.requestID, (yield* currentCaller) ? { approved, reason, by: theUser } : payload)
        return true
      }),
      calls: ({ query }) => list("calls", query),
      submitResult: Effect.fnUntraced(function* ({ params, payload: { value, isError } }) {
        yield* checkAnswerer(sessions, "calls", params.requestID)
        yield* sessions.submitResult(params.requestID, value, { isError })
        return true
      }),
    })
  }),
)
