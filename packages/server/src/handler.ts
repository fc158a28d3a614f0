/** The HTTP API as a function from `Request` to `Response`, behind the host's own sign-in. */
import * as Effect from "effect/Effect"
import * as HttpBody from "effect/http/HttpBody"
import * as HttpEffect from "effect/http/HttpEffect"
import { HttpServerRequest, toWeb } from "effect/http/HttpServerRequest"
import * as Reply from "effect/http/HttpServerResponse"
import * as Latch from "effect/Latch"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import { type Agents, Limits, type Models, Sessions } from "keelson/engine"
import { StorageUnavailable } from "keelson/protocol"
import { Name } from "#internal/protocol"
import { Unauthorized } from "keelson/protocol/api"
import { makeRoutes, withCors } from "./app.js"
import type { TenantCaller } from "./caller.js"
import { makeOriginGuard } from "./guard.js"
import type { Project } from "./project.js"
import { answerFailure, refuse } from "./responses.js"
import { forCaller } from "./view/sessions.js"

/** Who a request is from. Nothing means that nobody is signed in. */
export type Authorization = TenantCaller | { readonly admin: true } | null | undefined

export interface HandlerOptions<R = never> {
  /** Asked once for each request. It must leave the body unread. If it fails, the answer is 500. */
  readonly authorize: (
    request: Request,
  ) => Authorization | PromiseLike<Authorization> | Effect.Effect<Authorization, unknown, R>
  /** The prefix of every path, such as `/agent`. Leave it out where the framework strips it. */
  readonly basePath?: string | undefined
  /** Other web pages that may call the API, such as `https://app.example.com`. */
  readonly allowedOrigins?: ReadonlyArray<string> | undefined
  /** For new sessions that name none. */
  readonly directory?: string | undefined
  /** What the health route and sessions report. */
  readonly version?: string | undefined
  /** For an admin's file search, custom commands and shell, as `Host.load` gives it. Without it those routes refuse. */
  readonly project?: Project | undefined
}

export type Handler = (request: Request) => Promise<Response>

/** Exact, so that `{ admin: true, tenant }` is never read as the wider of the two. */
const decodeAuthorization = Schema.decodeUnknownEffect(
  Schema.Union([
    Schema.Struct({ admin: Schema.Literal(true) }),
    Schema.Struct({
      tenant: Schema.NullishOr(Name),
      user: Schema.optional(Schema.NullOr(Name)),
      agents: Schema.optional(Schema.Array(Schema.String)),
    }),
    Schema.Null,
    Schema.Undefined,
  ]),
  { onExcessProperty: "error" },
)

const identify = <R>(authorize: HandlerOptions<R>["authorize"], request: HttpServerRequest) =>
  toWeb(request).pipe(
    Effect.flatMap((source): Effect.Effect<unknown, unknown, R> => {
      const given = authorize(source)
      return Effect.isEffect(given) ? given : Effect.promise(async () => given)
    }),
    Effect.flatMap(decodeAuthorization),
    Effect.catchDefect(Effect.fail),
    Effect.mapError(
      (cause) => new Error("authorize must give { tenant, user?, agents? }, { admin: true } or nothing", { cause }),
    ),
  )

/** Without the challenge, at which a browser would ask for a password that does not exist. */
const signedOut = () =>
  Reply.removeHeader(refuse(new Unauthorized({ message: "Nobody is signed in" })), "www-authenticate")

const closedReply = () => refuse(new StorageUnavailable({ message: "This keelson is closed" }))

/** It answers while its scope lives. Then its streams end, and every request gets 503. */
export const handler = Effect.fnUntraced(function* <R = never>(
  options: HandlerOptions<R>,
): Effect.fn.Return<Handler, never, Sessions | Models | Agents | Scope.Scope | R> {
  const { authorize, basePath = "", directory, version = "0.0.0", project } = options
  const prefix = new URL(`http://host/${basePath}/`).pathname.replaceAll(/\/+/g, "/")
  const route = yield* Effect.updateService(makeRoutes({ directory, version, project }), Sessions, forCaller)
  const foreign = makeOriginGuard(options)
  const { hookMs } = yield* Limits
  const closed = Latch.makeUnsafe()
  yield* Effect.addFinalizer(() => closed.open)

  const admit = Effect.fnUntraced(function* (request: HttpServerRequest) {
    const who = yield* Effect.timeoutOrElse(identify(authorize, request), {
      duration: hookMs,
      orElse: () => Effect.fail(new Error(`authorize took over ${hookMs} ms`)),
    })
    const asked = request.url.startsWith(prefix)
      ? request.modify({ url: request.url.slice(prefix.length - 1) })
      : request
    if (who && "admin" in who) return yield* route(asked, "admin")
    // A failed look-up of the customer gives no tenant.
    if (!who?.tenant) return signedOut()
    // Nor may a failed look-up of the user stand for the whole tenant.
    if ("user" in who && !who.user) return signedOut()
    return yield* route(asked, { tenant: who.tenant, user: who.user ?? undefined, agents: who.agents })
  })

  const finish = (reply: Reply.HttpServerResponse) => {
    const { body } = reply
    // One URL gives each tenant another answer, and a shared cache cannot tell by a cookie.
    if (body._tag !== "Stream") return Reply.setHeader(reply, "cache-control", "no-store")
    const untilClosed = HttpBody.stream(Stream.interruptWhen(body.stream, closed.await), body.contentType)
    return Reply.setHeader(Reply.setBody(reply, untilClosed), "cache-control", "no-store, no-cache, no-transform")
  }

  const app = HttpServerRequest.use((request) => {
    if (closed.isOpen()) return Effect.sync(closedReply)
    const refusal = foreign({ url: request.originalUrl, headers: request.headers })
    if (refusal !== undefined) return Effect.succeed(refuse(refusal))
    const answer = admit(request).pipe(
      Effect.catchCause((cause) => answerFailure(cause, request)),
      Effect.raceFirst(Effect.map(closed.await, closedReply)),
      Effect.map(finish),
      Effect.interruptible,
    )
    return withCors(request, answer)
  })
  const context = yield* Effect.context<R>()
  const answer = HttpEffect.toWebHandlerWith<R, R | HttpServerRequest | Scope.Scope, never>(context)(app)
  // Frameworks pass more arguments, which are not for Effect to read.
  return (request) => answer(request)
})
