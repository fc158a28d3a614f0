import { expect, it } from "@effect/vitest"
import { Context, Effect, Layer } from "effect"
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
