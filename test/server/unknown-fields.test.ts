/** A field that a route would not read is refused if it is a misspelling, and otherwise warned of. */
import { it } from "@effect/vitest"
import { Effect, Logger } from "effect"
import { Api } from "keelson/protocol/api"
import { expect } from "vitest"
import { withEngine } from "./harness.js"

const model = { providerID: "fake", modelID: "echo" }
const text = { type: "text", text: "hi" }

const withWarnings = Effect.gen(function* () {
  const warnings: string[] = []
  const logger = Logger.make(({ logLevel, message }) => logLevel === "Warn" && warnings.push(String(message)))
  return { ...(yield* Effect.provide(withEngine(), Logger.layer([logger]))), warnings }
})

it.live("every route with a body refuses an unknown field by name, or warns of it", () =>
  Effect.gen(function* () {
    const { send, warnings } = yield* withWarnings
    for (const { method, path } of Object.values(Api.groups).flatMap((group) => Object.values(group.endpoints))) {
      // An export's fields are the engine's to check.
      if (method === "GET" || path === "/session/import") continue
      const chat = path === "/chat" && { id: "c", messages: [{ id: "m", role: "user", parts: [text] }] }
      const { body } = yield* send(method, path.replaceAll(/:\w+/g, "x"), { ...chat, colour: "red" })
      const said = [body?.data?.message, ...warnings.splice(0)].filter((words) => words?.includes("colour"))
      expect(said, path).toHaveLength(1)
    }
  }),
)

it.live.each<[object, string, string]>([
  [{ text: "hi", delivry: "queue" }, "delivry", "delivery"],
  [{ text: "hi", message_id: "msg_1" }, "message_id", "messageID"],
  [{ text: "hi", agnet: "plan" }, "agnet", "agent"],
  [{ text: "hi", sistem: "Be brief." }, "sistem", "system"],
  [{ text: "hi", models: model }, "models", "model"],
  [{ parts: [text, { ...text, ignord: true }] }, "parts[].ignord", "ignored"],
  [{ text: "hi", format: { type: "json_schema", schema: {}, retrycount: 1 } }, "format.retrycount", "retryCount"],
])("a prompt %j is refused, and stores nothing", ([prompt, field, meant]) =>
  Effect.gen(function* () {
    const { send, at } = yield* withEngine()
    const { status, body } = yield* send("POST", `${at}/message`, prompt)
    expect([status, body.data.message]).toEqual([400, `There is no field "${field}". Did you mean "${meant}"?`])
    expect((yield* send("GET", `${at}/message`)).body).toEqual([])
  }),
)

it.live("open records, nulls and either spelling of a model pass without a word", () =>
  Effect.gen(function* () {
    const { send, at, warnings } = yield* withWarnings
    const prompt = { parts: [{ ...text, metadata: { any: { thing: 1 } } }], tools: { bash: false }, later: null }
    expect((yield* send("POST", `${at}/message`, prompt)).status).toBe(200)
    for (const named of [model, { providerID: "fake", id: "echo" }])
      expect((yield* send("POST", "/session", { model: named, metadata: { any: 1 } })).status).toBe(200)
    expect(warnings).toEqual([])
  }),
)

it.live("what OpenCode's SDK declares is accepted, and warned of once", () =>
  Effect.gen(function* () {
    const { send, at, warnings } = yield* withWarnings
    const parts = [{ ...text, id: "prt_1", time: { start: 1 } }]
    for (const _ of [1, 2]) expect((yield* send("POST", `${at}/message`, { parts })).status).toBe(200)
    expect((yield* send("POST", "/session", { workspaceID: "wrk_1" })).status).toBe(200)
    expect(warnings).toEqual([
      'POST /session/:sessionID/message ignores the field "parts[].id".',
      'POST /session/:sessionID/message ignores the field "parts[].time".',
      'POST /session ignores the field "workspaceID".',
    ])
  }),
)

it.live("unknown fields cannot flood or forge the log", () =>
  Effect.gen(function* () {
    const { send, warnings } = yield* withWarnings
    const fields = Array.from({ length: 500 }, (_, index) => [`${index}\n\u001b[2J\u009b${"x".repeat(500)}`, 1])
    const { status } = yield* send("POST", "/session", Object.fromEntries(fields))
    expect(status).toBe(200)
    expect(warnings).toHaveLength(100)
    for (const warning of warnings) expect(warning).toMatch(/^[ -~]{1,150}$/)
  }),
)
