/** A connection to a server, through the client that the API's definition gives. */
import * as Effect from "effect/Effect"
import * as HttpApiClient from "effect/http-api/HttpApiClient"
import * as FetchHttpClient from "effect/http/FetchHttpClient"
import * as HttpClient from "effect/http/HttpClient"
import * as HttpClientError from "effect/http/HttpClientError"
import * as HttpClientRequest from "effect/http/HttpClientRequest"
import * as Stream from "effect/Stream"
import { Api } from "keelson/protocol/api"
import { CommandFailed } from "../exit.js"
import { parseAddress } from "../session-options.js"
import { type Connection, type Problem, type Refusal, unlessAnswered } from "./connection.js"

/** Three missed heartbeats. */
const silence = "30 seconds"

/** The server's own refusals already name their cause. */
const explain = (baseUrl: string, error: Refusal): string => {
  const stranger = `${baseUrl} does not answer as a keelson server does`
  if (HttpClientError.isHttpClientError(error)) {
    const { reason } = error
    if (reason._tag !== "TransportError") return `${stranger} (status ${error.response?.status ?? "unknown"}).`
    const detail = reason.cause instanceof Error ? `: ${reason.cause.message}` : "."
    return `Cannot reach ${baseUrl}${detail}`
  }
  const explanations: Readonly<Record<string, string>> = {
    Unauthorized: `${baseUrl} wants its password. Set it in KEELSON_SERVER_PASSWORD.`,
    TimeoutError: `${baseUrl} did not answer in ${silence}.`,
    SchemaError: `${stranger}: ${error.message}`,
  }
  return explanations[error._tag] ?? error.message
}

export const connectTo = Effect.fnUntraced(function* (address: string) {
  const baseUrl = yield* parseAddress(address)
  const password = process.env.KEELSON_SERVER_PASSWORD
  const authorization = password ? `Basic ${Buffer.from(`keelson:${password}`).toString("base64")}` : undefined
  const client = yield* HttpApiClient.make(Api, {
    baseUrl,
    transformClient: HttpClient.mapRequest(HttpClientRequest.setHeaders({ authorization })),
  }).pipe(Effect.provide(FetchHttpClient.layer))

  const call = <A>(request: Effect.Effect<A, Refusal>): Effect.Effect<A, Problem> =>
    request.pipe(
      Effect.timeout(silence),
      Effect.mapError((error) => new CommandFailed({ message: explain(baseUrl, error) })),
    )

  const connection: Connection = {
    create: (payload) => call(client.session.create({ query: {}, payload })),
    latest: (directory) =>
      Effect.map(call(client.session.list({ query: { directory, roots: true, limit: 1 } })), ({ body }) => body[0]),
    subscribe: (after) =>
      Effect.map(call(client.event.subscribe({ query: { after } })), (events) =>
        events.pipe(
          Stream.timeout(silence),
          Stream.mapError(() => new CommandFailed({ message: `The events from ${baseUrl} broke off.` })),
        ),
      ),
    promptAsync: (sessionID, payload) =>
      call(
        client.input.promptAsync({ params: { sessionID }, headers: { prefer: "return=representation" }, payload }),
      ).pipe(
        Effect.flatMap((outcome) =>
          outcome
            ? Effect.succeed(outcome)
            : new CommandFailed({ message: `${baseUrl} took the prompt, but gave no outcome.` }),
        ),
      ),
    abort: (sessionID) => call(client.input.abort({ params: { sessionID }, query: {}, payload: {} })),
    replyPermission: (requestID, reply) =>
      call(unlessAnswered(client.request.replyPermission({ params: { requestID }, payload: { reply } }))),
    replyQuestion: (requestID, answers) =>
      call(unlessAnswered(client.request.replyQuestion({ params: { requestID }, payload: { answers } }))),
    decide: (requestID, payload) => call(unlessAnswered(client.request.decide({ params: { requestID }, payload }))),
    rejectQuestion: (requestID) => call(unlessAnswered(client.request.rejectQuestion({ params: { requestID } }))),
  }
  return connection
})
