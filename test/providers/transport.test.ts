import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Queue, Stream } from "effect"
import { TestClock } from "effect/testing"
import { connectionFacts } from "../../packages/providers/src/transport/faults.js"
import { delta, ending, fakeOpenAI, frames, sends } from "./chat-wire.js"
import { ask } from "./connect.js"

const say = (content) => frames(delta({ content }))

/** A call whose server has sent `start` and is now driven by the test. */
const midReply = Effect.fnUntraced(function* (start, options = {}) {
  const fake = yield* fakeOpenAI((response) => response.write(start), options)
  const heard = yield* Queue.unbounded()
  const stream = Stream.tap(fake.model.stream(ask()), (event) => Queue.offer(heard, event))
  const call = yield* Effect.forkChild(Stream.runCollect(stream))
  const response = yield* fake.arrival
  const next = Effect.tap(Queue.take(heard), Effect.yieldNow)
  yield* next
  return { fake, call, response, next }
})

it.effect("an error status comes with its headers and body, and is not retried", () =>
  Effect.gen(function* () {
    const fake = yield* fakeOpenAI((response) =>
      response.writeHead(429, { "Retry-After": "3" }).end('{"error":"slow down"}'),
    )
    expect(yield* fake.fault()).toMatchObject({
      stage: "response",
      status: 429,
      headers: { "retry-after": "3" },
      body: { error: "slow down" },
    })
    expect(fake.requests).toHaveLength(1)
  }),
)

it.effect("an endless error body is cut off", () =>
  Effect.gen(function* () {
    const fake = yield* fakeOpenAI((response) => response.writeHead(502).write("x".repeat(200_000)))
    expect((yield* fake.fault()).body).toHaveLength(64 * 1024)
    yield* fake.hangUp
  }),
)

it.effect("a redirect is not followed", () =>
  Effect.gen(function* () {
    const target = yield* fakeOpenAI(sends(...ending()))
    const fake = yield* fakeOpenAI((response) => response.writeHead(307, { location: target.baseURL }).end())
    expect(yield* fake.fault()).toMatchObject({ stage: "response", status: 307 })
    expect(target.requests).toEqual([])
  }),
)

it.effect("a server that has gone is unreachable", () =>
  Effect.gen(function* () {
    const fake = yield* Effect.scoped(fakeOpenAI(sends()))
    expect(yield* fake.fault()).toMatchObject({ stage: "request", transport: "unreachable" })
  }),
)

it("a bad certificate is told from other failures, however it is wrapped", () => {
  const cause = Object.assign(new Error("self-signed certificate"), { code: "DEPTH_ZERO_SELF_SIGNED_CERT" })
  for (const error of [cause, new TypeError("fetch failed", { cause })]) {
    expect(connectionFacts(error, "unreachable")).toEqual({
      transport: "certificate",
      code: cause.code,
      detail: cause.message,
    })
  }
})

it.effect("a reset in mid-reply is a fault", () =>
  Effect.gen(function* () {
    const { call, response } = yield* midReply(say("a"))
    response.socket.destroy()
    expect(yield* Effect.flip(Fiber.join(call))).toMatchObject({ stage: "stream", transport: "reset" })
  }),
)

it.effect("a reset or silence after the finish reason is no fault", () =>
  Effect.gen(function* () {
    for (const mishap of [(response) => Effect.sync(() => response.socket.destroy()), () => TestClock.adjust(2000)]) {
      const { call, response } = yield* midReply(frames(delta({ content: "a" }, "stop")))
      yield* mishap(response)
      expect((yield* Fiber.join(call)).at(-1)).toEqual({ type: "finish", reason: "stop" })
    }
  }),
)

it.effect("headers that never come time out", () =>
  Effect.gen(function* () {
    const fake = yield* fakeOpenAI(() => {}, { timeout: 5000 })
    const call = yield* Effect.forkChild(fake.fault())
    yield* fake.arrival
    yield* TestClock.adjust(5000)
    expect(yield* Fiber.join(call)).toMatchObject({ stage: "request", transport: "silence" })
    yield* fake.hangUp
  }),
)

it.effect("silence is counted from the last chunk", () =>
  Effect.gen(function* () {
    const { fake, call, response, next } = yield* midReply(say("a"), { chunkTimeout: 1000, timeout: 1000 })
    for (const text of ["b", "c", "d"]) {
      yield* TestClock.adjust(900)
      response.write(say(text))
      expect(yield* next).toEqual({ type: "text", text })
    }
    yield* TestClock.adjust(1000)
    expect(yield* Effect.flip(Fiber.join(call))).toMatchObject({ stage: "stream", transport: "silence" })
    yield* fake.hangUp
  }),
)

it.effect("with no timeouts, a day of silence is borne", () =>
  Effect.gen(function* () {
    const { call, response } = yield* midReply(say("a"), { chunkTimeout: false, timeout: false })
    yield* TestClock.adjust("1 day")
    response.end(frames(...ending()))
    expect((yield* Fiber.join(call)).at(-1).type).toBe("finish")
  }),
)

it.effect("a character split between chunks is whole", () =>
  Effect.gen(function* () {
    const bytes = Buffer.from(say("a") + say("船"))
    const middle = bytes.indexOf("船") + 1
    const { response, next } = yield* midReply(bytes.subarray(0, middle))
    response.write(bytes.subarray(middle))
    expect(yield* next).toEqual({ type: "text", text: "船" })
  }),
)

it.effect("interrupting the stream hangs up", () =>
  Effect.gen(function* () {
    const { fake, call, response } = yield* midReply(say("a"))
    yield* Fiber.interrupt(call)
    yield* fake.hangUp
    expect(response.writableEnded).toBe(false)
  }),
)

it.effect("finished replies share a connection", () =>
  Effect.gen(function* () {
    const ports = new Set()
    const fake = yield* fakeOpenAI((response) => {
      ports.add(response.req.socket.remotePort)
      response.end(say("a") + frames(...ending()))
    })
    for (let turn = 0; turn < 10; turn++) yield* fake.events()
    // Two, because the next request may start before the last response's final bytes are read.
    expect(ports.size).toBeLessThanOrEqual(2)
  }),
)

it.effect("a server that holds its response open delays nothing, and is left", () =>
  Effect.gen(function* () {
    const fake = yield* fakeOpenAI((response) => response.write(frames(...ending())))
    expect(yield* fake.events()).toEqual([{ type: "finish", reason: "stop" }])
    yield* TestClock.adjust(1000)
    yield* fake.hangUp
  }),
)
