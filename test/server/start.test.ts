import { once } from "node:events"
import { connect } from "node:net"
import { expect, it } from "@effect/vitest"
import { Context, Effect, Layer, Scope } from "effect"
import { Engine } from "keelson/engine"
import { Server } from "keelson/server"
import { echo, withEngine } from "./harness.js"

const engineAfter = (first) => Layer.provide(Engine.layer({ models: echo }), Layer.effectDiscard(first))

it.live("a start that finds its port taken never starts the engine", () =>
  Effect.gen(function* () {
    const port = Number(new URL((yield* withEngine()).url).port)
    let starts = 0
    const server = Server.layerWith({ port, version: "1" }, engineAfter(Effect.sync(() => starts++)))
    expect(yield* Effect.flip(Layer.build(server))).toMatchObject({ _tag: "CannotListen", code: "EADDRINUSE" })
    expect(starts).toBe(0)
  }),
)

it.live("a request that comes while the engine starts is answered", () =>
  Effect.gen(function* () {
    const url = yield* Effect.scoped(Effect.map(withEngine(), (spare) => spare.url))
    let early
    const engine = engineAfter(Effect.sync(() => (early = fetch(`${url}/session`))))
    const built = yield* Layer.build(Server.layerWith({ port: Number(new URL(url).port), version: "1" }, engine))
    expect(Context.get(built, Server).url).toBe(url)
    expect(yield* Effect.promise(async () => (await early).json())).toEqual([])
  }),
)

it.live("a start that fails while a request waits gives its error", () =>
  Effect.gen(function* () {
    const port = Number(new URL(yield* Effect.scoped(Effect.map(withEngine(), (spare) => spare.url))).port)
    const scope = yield* Effect.scope
    const send = (text) =>
      Effect.acquireRelease(
        Effect.promise(async () => {
          const socket = connect(port, "127.0.0.1").on("error", () => {})
          await new Promise((sent) => socket.write(text, sent))
          return socket.resume()
        }),
        (socket) => Effect.sync(() => socket.destroy()),
      ).pipe(Scope.provide(scope))
    const failing = Effect.gen(function* () {
      yield* send("GET /global/ready HTTP/1.1\r\nHost: localhost\r\n\r\n")
      // The listener refuses nonsense by itself, and has by then read what came before.
      const nonsense = yield* send("\0\r\n\r\n")
      yield* Effect.promise(() => once(nonsense, "close"))
      return yield* Effect.fail("no database")
    })
    const server = Server.layerWith({ port, version: "1" }, engineAfter(failing))
    expect(yield* Effect.flip(Effect.scoped(Layer.build(server)))).toBe("no database")
  }),
)
