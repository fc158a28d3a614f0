/** A script behind a real HTTP server that speaks every provider protocol, for testing any program. */
import type { Server } from "node:http"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as FiberSet from "effect/FiberSet"
import * as Scope from "effect/Scope"
import { Player, type ScriptControls } from "../script/player.js"
import type { Script } from "../script/script.js"
import { answer, type ProviderCall, type ProviderState } from "./routes.js"
import type { FakeVendor } from "./vendors/vendors.js"

export interface FakeProviderOptions {
  /** Defaults to a free one. */
  readonly port?: number | undefined
  /** Defaults to 127.0.0.1. */
  readonly hostname?: string | undefined
  /** With `false`, closing never fails, and it is for the caller to read `problems()`. */
  readonly strict?: boolean | undefined
  /** Refuses what this vendor refuses, and replies in its manner. */
  readonly vendor?: FakeVendor | undefined
  /** The ids that `GET /v1/models` lists. */
  readonly models?: ReadonlyArray<string> | undefined
}

export interface FakeProvider extends ScriptControls<ProviderCall> {
  /** The origin, with no path. */
  readonly url: string
  /** `url` and `/v1`. */
  readonly baseURL: string
  /** Why the vendor refused each request that it did. Those take no step, and are not among `requests`. */
  readonly refusals: ReadonlyArray<string>
  /** Every call in order, refused or not. */
  readonly received: ReadonlyArray<ProviderCall>
}

export interface StartedProvider extends Omit<FakeProvider, "called" | "cancelled" | "open">, AsyncDisposable {
  readonly called: (n: number) => Promise<ProviderCall>
  readonly cancelled: (n: number) => Promise<void>
  readonly open: (gate: string) => Promise<void>
  /** Rejects if the script was broken, or has steps left. */
  readonly close: () => Promise<void>
}

export class ProviderCannotListen extends Data.TaggedError("ProviderCannotListen")<{ readonly message: string }> {}

const listen = (server: Server, port: number, hostname: string) =>
  Effect.callback<number, ProviderCannotListen>((resume) => {
    server.on("error", ({ code, message }: NodeJS.ErrnoException) => {
      const cause = code === "EADDRINUSE" ? "the port is in use" : message
      resume(Effect.fail(new ProviderCannotListen({ message: `Cannot listen on ${hostname}:${port}: ${cause}` })))
    })
    server.listen(port, hostname, () => {
      const address = server.address()
      resume(Effect.succeed(typeof address === "object" && address ? address.port : port))
    })
  })

const close = (server: Server) =>
  Effect.callback<void>((resume) => {
    server.close(() => resume(Effect.void))
    server.closeAllConnections()
  })

/** Closing the scope cuts every connection, and fails if the script was broken or has steps left. */
const make = Effect.fnUntraced(function* (
  script: Script<ProviderCall>,
  { port = 0, hostname = "127.0.0.1", strict = true, vendor, models = [] }: FakeProviderOptions = {},
): Effect.fn.Return<FakeProvider, ProviderCannotListen, Scope.Scope> {
  const player = new Player<ProviderCall>(script, "manual")
  const state: ProviderState = { player, vendor, models, refusals: [], received: [] }
  yield* player.supervise(strict)
  const run = yield* FiberSet.makeRuntime()
  // Loaded late, so that the rest of the kit runs where there is no Node API.
  const { createServer } = yield* Effect.promise(() => import("node:http"))
  const server = createServer((request, response) => {
    // Clients silently resend a request that is cut on a reused connection, which would take a second step.
    response.setHeader("connection", "close")
    const giveUp = (defect: unknown) =>
      Effect.andThen(
        Effect.logError("The fake provider could not write a reply.", defect),
        Effect.sync(() => void response.destroy()),
      )
    const fiber = run(Effect.catchDefect(answer(state, request, response), giveUp))
    response.on("close", () => fiber.interruptUnsafe())
  })
  const bound = yield* Effect.acquireRelease(listen(server, port, hostname), () => close(server))
  const url = `http://${hostname.includes(":") ? `[${hostname}]` : hostname}:${bound}`
  return { ...player.controls, url, baseURL: `${url}/v1`, refusals: state.refusals, received: state.received }
})

/** `make`, for tests that do not use Effect. */
const start = async (script: Script<ProviderCall>, options?: FakeProviderOptions): Promise<StartedProvider> => {
  const scope = Scope.makeUnsafe()
  const provider = await make(script, options).pipe(
    Scope.provide(scope),
    Effect.onError((cause) => Scope.close(scope, Exit.failCause(cause))),
    Effect.runPromise,
  )
  const stop = () => Effect.runPromise(Scope.close(scope, Exit.void))
  return {
    ...provider,
    called: (n) => Effect.runPromise(provider.called(n)),
    cancelled: (n) => Effect.runPromise(provider.cancelled(n)),
    open: (gate) => Effect.runPromise(provider.open(gate)),
    close: stop,
    [Symbol.asyncDispose]: stop,
  }
}

export const FakeProvider = { make, start }
