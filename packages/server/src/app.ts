/** A request's path: the guard, the body's limits, the route, and a JSON answer for whatever goes wrong. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { flow } from "effect/Function"
import * as HttpApiBuilder from "effect/http-api/HttpApiBuilder"
import * as OpenApi from "effect/http-api/OpenApi"
import * as Headers from "effect/http/Headers"
import * as HttpRouter from "effect/http/HttpRouter"
import * as HttpServer from "effect/http/HttpServer"
import { HttpServerRequest } from "effect/http/HttpServerRequest"
import * as Response from "effect/http/HttpServerResponse"
import * as Layer from "effect/Layer"
import * as Record from "effect/Record"
import * as Scope from "effect/Scope"
import { Agents, Journal, Limits, Models, Sessions, Tools } from "keelson/engine"
import { Api } from "keelson/protocol/api"
import { checkBody } from "./body.js"
import { type Admitted, answerAs } from "./caller.js"
import { chatRoutes } from "./chat/routes.js"
import { type AccessOptions, makeGuard } from "./guard.js"
import { answerFailure, json, refuse } from "./responses.js"
import { eventRoutes } from "./routes/event.js"
import { hostRoutes } from "./routes/host.js"
import { inputRoutes } from "./routes/input.js"
import { metricsRoutes } from "./routes/metrics.js"
import { projectRoutes } from "./routes/project.js"
import { requestRoutes } from "./routes/request.js"
import { rewindRoutes } from "./routes/rewind.js"
import { sessionRoutes } from "./routes/session.js"
import { tenantRoutes } from "./routes/tenant.js"
import type { Site } from "./site.js"
import { tenantRules } from "./tenant-rules.js"
import { makeFieldCheck } from "./unknown-fields.js"

const documentRoutes = (site: Site) =>
  HttpRouter.use(
    Effect.fnUntraced(function* (router) {
      const document = yield* Effect.cached(
        Effect.sync(() => json(OpenApi.fromApi(Api.annotate(OpenApi.Version, site.version)))),
      )
      yield* router.add("GET", "/doc", document)
      yield* router.add("GET", "/openapi.json", document)
    }),
  )

/** Answers to `GET`, by path, that are no part of the API. */
export type Pages = Readonly<Record<`/${string}`, Effect.Effect<Response.HttpServerResponse, never, HttpServerRequest>>>

const pageRoutes = (pages: Pages) =>
  HttpRouter.addAll(Record.toEntries(pages).map(([path, page]) => HttpRouter.route("GET", path, page)))

const makeRouter = (site: Site, pages: Pages, sessions: Sessions["Service"]) =>
  HttpApiBuilder.layer(Api).pipe(
    Layer.provide([
      sessionRoutes(site),
      inputRoutes,
      requestRoutes,
      tenantRoutes,
      rewindRoutes(site),
      chatRoutes,
      eventRoutes(site),
      hostRoutes(site),
      projectRoutes(site),
    ]),
    Layer.provide(HttpServer.layerServices),
    Layer.merge([documentRoutes(site), metricsRoutes, pageRoutes(pages)]),
    Layer.provide(HttpRouter.middleware(flow(makeFieldCheck(), tenantRules(sessions))).layer),
    HttpRouter.toHttpEffect,
    // The default of 100 is shorter than a message id may be.
    Effect.provideService(HttpRouter.RouterConfig, { maxParamLength: 1024 }),
  )

/** Every body is JSON, whatever it claims: `curl -d` calls it a form. The guard has already turned foreign forms away. */
const asJson = (request: HttpServerRequest): HttpServerRequest =>
  request.headers["content-type"] === "application/json"
    ? request
    : request.modify({ headers: Headers.set(request.headers, "content-type", "application/json") })

const corsHeaders = (origin: string) => ({
  "access-control-allow-origin": origin,
  "access-control-allow-credentials": "true",
  "access-control-expose-headers": "keelson-outcome, keelson-message-id, keelson-settlement, x-next-cursor",
  vary: "Origin",
})

const preflight = (request: HttpServerRequest) =>
  Response.empty({
    headers: {
      "access-control-allow-methods": "GET, POST, PUT, PATCH, DELETE",
      "access-control-allow-headers": request.headers["access-control-request-headers"] ?? "",
      "access-control-max-age": "600",
    },
  })

/** For a request whose origin has passed a guard. */
export const withCors = <R>(
  request: HttpServerRequest,
  answer: Effect.Effect<Response.HttpServerResponse, never, R>,
): Effect.Effect<Response.HttpServerResponse, never, R> => {
  const { origin } = request.headers
  if (origin === undefined) return answer
  // A browser sends no credentials with a preflight.
  const reply = request.method === "OPTIONS" ? Effect.succeed(preflight(request)) : answer
  return Effect.map(reply, Response.setHeaders(corsHeaders(origin)))
}

/** Gives a function that answers a request which has been let in. */
export const makeRoutes = Effect.fnUntraced(function* (site: Site, pages: Pages = {}) {
  const limits = yield* Limits
  // Every request merges the context that its route was built in into its own, so that one is kept small.
  const needed = Context.pick(
    Sessions,
    Models,
    Agents,
    Journal,
    Tools,
    Limits,
    Scope.Scope,
  )(yield* Effect.context<Sessions | Models | Agents | Scope.Scope>())
  const router = yield* Effect.setContext(makeRouter(site, pages, yield* Sessions), needed)

  return (request: HttpServerRequest, who: Admitted) => {
    const read = request.method === "GET" ? request : asJson(request)
    const routed = Effect.provideService(router, HttpServerRequest, read)
    const answer = request.method === "GET" ? routed : Effect.andThen(checkBody(read, limits), routed)
    return Effect.catchCause(answerAs(who, answer), (cause) => answerFailure(cause, request))
  }
})

export const makeApp = Effect.fnUntraced(function* (site: Site, access: AccessOptions, pages: Pages = {}) {
  const route = yield* makeRoutes(site, pages)
  const guard = makeGuard(access)
  return HttpServerRequest.use((request) => {
    const refusal = guard(request)
    if (refusal?._tag === "Forbidden") return Effect.succeed(refuse(refusal))
    return withCors(request, refusal === undefined ? route(request, "admin") : Effect.succeed(refuse(refusal)))
  })
})
