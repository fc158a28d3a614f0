import { assert, describe, it } from "@effect/vitest"
import { Deferred, Effect, Fiber } from "effect"
import { TestClock } from "effect/testing"
import { StorageUnavailable } from "keelson/protocol"
import { withEngine, withStandIn } from "./harness.js"

describe("readiness", () => {
  it.live("is ready when storage answers", () =>
    Effect.gen(function* () {
      const { client } = yield* withEngine()
      assert.deepStrictEqual(yield* client.host.ready(), { ready: true })
    }),
  )

  it.live("names the cause when storage refuses, and stays healthy", () =>
    Effect.gen(function* () {
      const list = () => Effect.fail(new StorageUnavailable({ message: "connection refused" }))
      const { send } = yield* withStandIn({ sessions: { list } })
      const { status, body } = yield* send("GET", "/global/ready")
      assert.deepStrictEqual([status, body.data], [503, { tag: "StorageUnavailable", message: "connection refused" }])
      assert.strictEqual((yield* send("GET", "/global/health")).status, 200)
    }),
  )

  it.effect("does not wait for storage that is silent", () =>
    Effect.gen(function* () {
      const asked = yield* Deferred.make<void>()
      const list = () => Effect.andThen(Deferred.succeed(asked, undefined), Effect.never)
      const { send } = yield* withStandIn({ sessions: { list } })
      const probe = yield* Effect.forkChild(send("GET", "/global/ready"))
      yield* Deferred.await(asked)
      yield* TestClock.adjust("2 seconds")
      const { status, body } = yield* Fiber.join(probe)
      assert.deepStrictEqual([status, body.data.message], [503, "Storage did not answer within 1.5 seconds"])
    }),
  )
})
