import { assert, describe, it } from "@effect/vitest"
import { Effect, Logger } from "effect"
import * as P from "keelson/protocol"
import { withStandIn } from "./harness.js"

const errors = Object.fromEntries(Object.entries(P))
const path = "/session/ses_1/prompt_async"
const sessions = { promptAsync: () => Effect.succeed({ _tag: "Started", messageID: "msg_1" }) }

describe("refusals", () => {
  it.live("each of the engine's has its status, and comes back typed", () =>
    Effect.gen(function* () {
      const statuses = {
        InvalidInput: 400,
        UnknownAgent: 400,
        UnknownModel: 400,
        SessionNotFound: 404,
        MessageIDReused: 409,
        SessionBusy: 409,
        OwnedElsewhere: 409,
        TooLarge: 413,
        InboxFull: 429,
        SessionDamaged: 500,
        StorageUnavailable: 503,
      }
      const promptAsync = (tag) => Effect.fail(new errors[tag]({ message: "why" }))
      const { send, client } = yield* withStandIn({ sessions: { promptAsync } })
      for (const [tag, status] of Object.entries(statuses)) {
        const answer = yield* send("POST", `/session/${tag}/prompt_async`, {})
        assert.deepStrictEqual([answer.status, answer.body.data], [status, { message: "why", tag }])
        const error = yield* Effect.flip(
          client.input.promptAsync({ params: { sessionID: tag }, headers: {}, payload: {} }),
        )
        assert.instanceOf(error, errors[tag])
        assert.strictEqual(error.message, "why")
      }
    }),
  )

  it.live.each([
    ["POST", path, { parts: [{ type: "text", text: 1 }] }, "parts[0].text: Expected string"],
    ["POST", path, { parts: [{ type: "video" }] }, "parts[0]"],
    ["POST", path, { text: "hi", delivery: "soon" }, "delivery: "],
    ["POST", path, { text: "hi", messageID: "a\r\nb" }, "messageID: Expected 1 to 128"],
    ["POST", path, { model: { providerID: "fake" } }, "model.modelID: Missing"],
    ["POST", path, "{ not json", "valid JSON"],
    ["POST", path, "", "Expected object"],
    ["POST", "/session", { title: 1 }, "title: Expected string"],
    ["POST", "/session/ses_1/abort", { keepQueue: "yes" }, "keepQueue: "],
    ["POST", "/session/ses_1/schedule", { text: "hi", at: 1, cron: "0 9 * * *" }, "cron: "],
    ["PATCH", "/session/ses_1", { title: "a", time: { archived: 1 } }, "time.archived: "],
    ["POST", "/session/ses_1/permissions/per_1", { response: "yes" }, "response: "],
    ["GET", "/session?limit=-1", undefined, "limit: "],
    ["GET", "/session?before=soon", undefined, "before: "],
  ] as const)("a bad request names its fault: %j", ([method, url, body, expected]) =>
    Effect.gen(function* () {
      const { send } = yield* withStandIn()
      const answer = yield* send(method, url, body)
      assert.deepStrictEqual([answer.status, answer.body.name], [400, "BadRequest"])
      assert.include(answer.body.data.message, expected)
    }),
  )

  it.live("a body over the limit gets 413, whether or not it states its length", () =>
    Effect.gen(function* () {
      const { send } = yield* withStandIn({ sessions, limits: { requestBytes: 100 } })
      const ofSize = (size: number) => JSON.stringify({ text: "x".repeat(size - 11) })
      const chunked = (text: string) =>
        new ReadableStream({
          async pull(controller) {
            controller.enqueue(new TextEncoder().encode(text.slice(0, 40)))
            text = text.slice(40)
            await new Promise(setImmediate)
            if (text === "") controller.close()
          },
        })
      for (const wrap of [(text: string) => text, chunked]) {
        assert.strictEqual((yield* send("POST", path, wrap(ofSize(100)))).status, 204)
        const answer = yield* send("POST", path, wrap(ofSize(101)))
        assert.strictEqual(answer.status, 413)
        assert.include(answer.body.data.message, "100 bytes")
      }
    }),
  )

  it.live("depth counts brackets, but not those in strings", () =>
    Effect.gen(function* () {
      const { send } = yield* withStandIn({ sessions })
      const nested = (depth: number, text: string) =>
        `{"text":${JSON.stringify(text)},"extra":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`
      assert.strictEqual((yield* send("POST", path, nested(64, `\\"${"[".repeat(100)}`))).status, 204)
      for (const body of [nested(65, "ends in \\"), nested(65, "]]]"), nested(100_000, "")]) {
        assert.include((yield* send("POST", path, body)).body.data.message, "64 levels")
      }
    }),
  )

  it.live("an unknown route is a JSON 404 that does not repeat the query", () =>
    Effect.gen(function* () {
      const { send } = yield* withStandIn()
      for (const [method, url] of [
        ["GET", "/nothing?auth_token=secret"],
        ["PUT", "/session"],
        ["GET", "/session/%E0%A4%A"],
      ] as const) {
        const answer = yield* send(method, url)
        assert.deepStrictEqual([answer.status, answer.body.name], [404, "NotFoundError"])
        assert.notInclude(answer.body.data.message, "secret")
      }
    }),
  )

  it.live("a defect is logged, and the client learns nothing of it", () => {
    const logged: Array<string> = []
    return Effect.gen(function* () {
      const { send } = yield* withStandIn({ sessions: { get: () => Effect.die(new Error("secret")) } })
      yield* send("GET", "/global/health")
      const answer = yield* send("GET", "/session/ses_1")
      assert.deepStrictEqual([answer.status, answer.body.data.tag], [500, "InternalError"])
      assert.notInclude(JSON.stringify(answer.body), "secret")
      assert.deepStrictEqual(logged, ["GET /session/ses_1 failed"])
    }).pipe(Effect.provide(Logger.layer([Logger.make(({ message }) => logged.push(String(message)))])))
  })
})
