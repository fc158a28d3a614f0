import { connect } from "node:net"
import { assert, describe, it } from "@effect/vitest"
import { Deferred, Effect, Exit, Layer, Scope, Stream } from "effect"
import { TestClock } from "effect/testing"
import { SubscriberLagged } from "keelson/protocol"
import { Server } from "keelson/server"
import { echo, standIn, withStandIn } from "./harness.js"

const connected = Stream.make({ id: "evt_1", type: "server.connected", properties: {} })
const quiet = Stream.concat(connected, Stream.never)

describe("the server", () => {
  it.live("says when its port is taken or is no port", () =>
    Effect.gen(function* () {
      const { url } = yield* withStandIn()
      const start = (port: number) =>
        Effect.flip(Layer.build(Layer.provide(Server.layer({ port, version: "1" }), standIn())))
      const taken = yield* start(Number(new URL(url).port))
      assert.strictEqual(taken._tag, "CannotListen")
      assert.include(taken.message, `${new URL(url).host}: the port is in use`)
      assert.include((yield* start(70_000)).message, "0 to 65535")
    }),
  )

  it.effect("stops without waiting for an open stream or a waiting prompt", () =>
    Effect.gen(function* () {
      const scope = yield* Scope.make()
      const waiting = yield* Deferred.make<void>()
      const prompt = () => Effect.andThen(Deferred.succeed(waiting, undefined), Effect.never)
      const sessions = { subscribe: () => Effect.succeed(quiet), prompt }
      const { listen, url } = yield* Scope.provide(withStandIn({ sessions }), scope)
      yield* (yield* listen("/event")).next
      const reply = fetch(`${url}/session/ses_1/message`, { method: "POST", body: "{}" }).catch(() => undefined)
      yield* Deferred.await(waiting)
      yield* Scope.close(scope, Exit.void)
      assert.notStrictEqual((yield* Effect.promise(() => reply))?.status, 200)
      assert.isTrue(Exit.isFailure(yield* Effect.exit(Effect.tryPromise(() => fetch(`${url}/doc`)))))
    }),
  )

  it.live("describes its models and agents, and nothing else that they hold", () =>
    Effect.gen(function* () {
      const model = { ...echo, apiKey: "secret", limit: { context: 1000 } }
      const { client, send } = yield* withStandIn({ model })
      assert.deepStrictEqual(yield* client.host.health(), { healthy: true, version: "1.2.3" })
      assert.strictEqual((yield* client.host.config()).model, "fake/echo")
      assert.deepStrictEqual((yield* client.host.configProviders()).default, { fake: "echo" })
      assert.strictEqual((yield* client.host.providers()).all[0]?.models.echo?.limit.context, 1000)
      assert.strictEqual((yield* client.host.agents())[0]?.name, "build")
      for (const path of ["/config", "/config/providers", "/provider", "/agent"]) {
        assert.notInclude(JSON.stringify((yield* send("GET", path)).body), "secret")
      }
    }),
  )

  it.live("publishes OpenAPI", () =>
    Effect.gen(function* () {
      const { send } = yield* withStandIn()
      const { body } = yield* send("GET", "/doc")
      assert.strictEqual(body.info.version, "1.2.3")
      const { responses } = body.paths["/session/{sessionID}/prompt_async"].post
      assert.containsAllKeys(responses, ["200", "204", "400", "404", "409", "413", "429", "503"])
      assert.deepStrictEqual((yield* send("GET", "/openapi.json")).body, body)
    }),
  )
})

describe("an event stream", () => {
  it.effect("beats every ten seconds, with no id", () =>
    Effect.gen(function* () {
      const { listen } = yield* withStandIn({ sessions: { subscribe: () => Effect.succeed(quiet) } })
      const stream = yield* listen("/event")
      yield* stream.next
      for (const now of [10_000, 20_000]) {
        yield* TestClock.adjust("10 seconds")
        const data = { id: `evt_heartbeat_${now}`, type: "server.heartbeat", properties: {} }
        assert.deepStrictEqual(yield* stream.next, { id: undefined, data })
      }
    }),
  )

  it.live("ends when its subscriber has lagged", () =>
    Effect.gen(function* () {
      const lagged = Stream.concat(connected, Stream.fail(new SubscriberLagged({ message: "behind" })))
      const { listen } = yield* withStandIn({ sessions: { subscribe: () => Effect.succeed(lagged) } })
      const stream = yield* listen("/event")
      assert.strictEqual((yield* stream.next)?.data.type, "server.connected")
      assert.isUndefined(yield* stream.next)
    }),
  )

  it.live("releases its subscription when the client leaves", () =>
    Effect.gen(function* () {
      const released = yield* Deferred.make<void>()
      const subscribe = () => Effect.acquireRelease(Effect.succeed(quiet), () => Deferred.succeed(released, undefined))
      const { listen } = yield* withStandIn({ sessions: { subscribe } })
      const stream = yield* listen("/event")
      yield* stream.next
      assert.isFalse(yield* Deferred.isDone(released))
      yield* stream.close
      yield* Deferred.await(released)
    }),
  )

  it.live("pulls no more for a client that does not read than its socket holds", () =>
    Effect.gen(function* () {
      let pulled = 0
      const event = { id: "evt_1", type: "message.part.delta", properties: { delta: "x".repeat(1024 * 1024) } }
      const flood = Stream.fromEffectRepeat(Effect.sync(() => (pulled++, event))).pipe(Stream.take(200))
      const { url, send } = yield* withStandIn({ sessions: { subscribe: () => Effect.succeed(flood) } })
      const socket = yield* Effect.acquireRelease(
        Effect.sync(() => connect(Number(new URL(url).port), "127.0.0.1").pause()),
        (socket) => Effect.sync(() => socket.destroy()),
      )
      socket.write("GET /event HTTP/1.1\r\nHost: localhost\r\n\r\n")
      // Each round trip gives the stream a turn of the event loop in which to run ahead.
      for (let turn = 0; turn < 300; turn++) yield* send("GET", "/global/health")
      assert.isAbove(pulled, 0)
      assert.isBelow(pulled, 64)
    }),
  )
})
