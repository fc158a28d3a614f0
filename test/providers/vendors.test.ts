import { describe, expect, it } from "@effect/vitest"
import { Effect, Stream } from "effect"
import { anthropicMessages, chatCompletions, openAIResponses } from "keelson/providers"
import { call, FakeProvider, malformedCall, say, think } from "keelson/testing"
import { ask, user } from "./connect.js"

const chat = chatCompletions
const image = {
  mime: "image/png",
  url: "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
}
const tool = (parameters) => ({ name: "read", description: "Reads.", parameters })
const tools = [tool({ type: "object" })]
const exchange = (callID, more = {}) => ({
  type: "tool",
  callID,
  name: "read",
  input: {},
  output: "x",
  isError: false,
  ...more,
})
const foreign = (...content) => ({ role: "assistant", model: { providerID: "other", modelID: "other" }, content })

const serve = Effect.fnUntraced(function* (vendor, protocol, options, script = [say("ok")]) {
  const provider = yield* FakeProvider.make(script, { vendor, strict: false })
  const model = protocol({ providerID: vendor, baseURL: provider.baseURL, ...options })
  return { provider, model, events: (request = {}) => Stream.runCollect(model.stream(ask(request))) }
})
const sent = Effect.fnUntraced(function* (vendor, protocol, options, request = {}) {
  const { provider, events } = yield* serve(vendor, protocol, options)
  yield* events(request)
  expect(provider.refusals).toEqual([])
  return provider.requests[0].raw
})

const awkwardSchemas = [
  { type: "object", properties: { rows: { type: "array" }, pair: { type: "array", items: [{ type: "string" }] } } },
  { anyOf: [{ properties: { a: { const: 1 } }, required: ["a"] }, { properties: { a: { const: "b" } } }] },
  { type: "object", properties: { a: { type: ["string", "array", "null"], required: true } }, required: ["a", "gone"] },
  {
    type: "object",
    additionalProperties: false,
    properties: { n: { type: "number", exclusiveMinimum: 0, enum: [1] } },
  },
  {
    $schema: "http://json-schema.org/draft-07/schema#",
    $ref: "#/$defs/node",
    $defs: { node: { type: "object", properties: { kids: { type: "array", items: { $ref: "#/$defs/node" } } } } },
  },
  {
    type: "object",
    properties: {
      $filter: { type: "any", description: null },
      ttl: { type: "integer", minimum: 0, exclusiveMinimum: true, maximum: "9", exclusiveMaximum: false },
    },
    required: ["$filter", "ttl", "ttl"],
  },
].map(tool)

describe.each([
  ["openai", "gpt-5.6", chat],
  ["openai", "gpt-6-sol", openAIResponses],
  ["anthropic", "claude-sonnet-5-5", anthropicMessages],
  ["google", "gemini-3-pro", chat],
  ["deepseek", "deepseek-v4-pro", chat],
  ["mistral", "devstral-latest", chat],
  ["groq", "openai/gpt-oss-120b", chat],
  ["openrouter", "anthropic/claude-sonnet-5.5", chat],
])("%s's %s, under an alias", (vendor, id, protocol) => {
  const options = { modelID: "alias", id, limit: { context: 200_000, output: 8000 } }

  it.live("takes over another model's tool loop, with awkward text, schemas and settings", () =>
    Effect.gen(function* () {
      const messages = [
        user("half \ud83d, nothing \0 and \\ud83d"),
        foreign({ type: "reasoning", text: "only thought" }),
        user("look"),
        foreign(exchange("functions.read:0", { attachments: vendor === "deepseek" ? [] : [image] })),
        foreign(exchange("x".repeat(70), { input: { "\ud83d": "\0" } }), exchange("functions.read:0")),
      ]
      const request = { messages, system: "Be brief.", tools: awkwardSchemas, temperature: 0.2, topP: 0.9 }
      const body = yield* sent(vendor, protocol, options, request)
      expect(body.model).toBe(id)
      expect(body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens).toBe(8000)
      expect(JSON.stringify(body)).toContain("half \uFFFD, nothing \uFFFD and \\\\ud83d")
    }),
  )

  it.live("is offered tools whose names it would refuse, and its calls come back under those names", () =>
    Effect.gen(function* () {
      const long = "a".repeat(130)
      const names = ["orders.refund", "orders_refund", "orders refund", "2fa", "查询", "退款", `${long}1`, `${long}2`]
      const callAll = (request) => request.tools.map((name) => call(name))
      const { provider, events } = yield* serve(vendor, protocol, options, [callAll])
      const calls = yield* events({
        tools: names.map((name) => ({ ...tools[0], name })),
        messages: [user("look"), foreign(exchange("call_1", { name: "orders.refund" }))],
      })
      expect(provider.refusals).toEqual([])
      expect(calls.filter(({ type }) => type === "tool-call").map(({ name }) => name)).toEqual(names)
      const [{ tools: offered, raw }] = provider.requests
      expect(JSON.stringify(raw.messages ?? raw.input)).toContain(`"${offered[0]}"`)
    }),
  )

  it.live("is told to call no tool only when it has some", () =>
    Effect.gen(function* () {
      const { tool_choice } = yield* sent(vendor, protocol, options, { tools, toolChoice: "none" })
      expect(tool_choice.type ?? tool_choice).toBe("none")
      expect(yield* sent(vendor, protocol, options, { toolChoice: "none" })).not.toHaveProperty("tool_choice")
    }),
  )

  it.live("reports a call that could not be parsed", () =>
    Effect.gen(function* () {
      const { events } = yield* serve(vendor, protocol, options, [[call("read"), malformedCall()]])
      if (vendor === "groq") expect((yield* Effect.flip(events())).body.error.code).toBe("tool_use_failed")
      else expect((yield* events()).at(-1).reason).toBe("malformed")
    }),
  )
})

const step = [
  { role: "assistant", tool_calls: [{ id: "call_1", function: { name: "read" } }] },
  { role: "tool", tool_call_id: "call_1" },
]
const offer = (parameters) => [
  { function: { name: "read", parameters: { type: "object", properties: {}, ...parameters } } },
]
const widened = Buffer.from(image.url.split(",")[1], "base64")
widened.writeUInt32BE(2001, 16)
const wide = `data:image/png;base64,${widened.toString("base64")}`
const shows = (url) => [{ role: "user", content: [{ type: "image_url", image_url: { url } }] }]
const named = (name) => [{ function: { name } }]
const stepWithID = (id) => JSON.parse(JSON.stringify(step).replaceAll("call_1", id))
const prefilled = [
  { role: "user", content: "hi" },
  { role: "assistant", content: "{" },
]
const pdf = { mime: "application/pdf", url: "data:application/pdf;base64,JVBERi0xLjQ=", filename: "a.pdf" }
const filePart = [{ role: "user", content: [{ type: "file", file: { file_data: pdf.url } }] }]
it.each([
  ["openai", { model: "gpt-5.6", tools: offer({}) }, "Function tools with reasoning_effort"],
  ["openai", { model: "o3", temperature: 0 }, "'temperature'"],
  ["openai", { model: "o3", max_tokens: 9 }, "'max_tokens'"],
  ["openai", { tools: offer({ properties: { a: { type: "array" } } }) }, "missing items"],
  ["openai", { tools: offer({ anyOf: [] }) }, "top level"],
  ["openai", { tools: Array(129).fill(offer({})[0]) }, "array too long"],
  ["openai", { messages: shows(image.url.slice(0, -20)) }, "Could not process image"],
  ["openai", { messages: [{ role: "user", content: "\ud83d" }] }, "surrogate"],
  ["openai", { messages: [{ role: "assistant", content: null }] }, "content or tool calls"],
  ["openai", { messages: [step[0], { role: "assistant", content: "So." }, step[1]] }, "must be followed"],
  ["openai", { messages: stepWithID("x".repeat(41)) }, "maximum length 40"],
  ["openai", { tools: offer({ properties: { a: { type: "any" } } }) }, "not valid as 'type'"],
  ...["openai", "anthropic", "deepseek", "mistral", "groq"].map((vendor) => [
    vendor,
    { tools: named("a.b") },
    "tools.0.name",
  ]),
  ...["google", "deepseek", "mistral", "groq"].map((vendor) => [vendor, { messages: filePart }, "file"]),
  ["anthropic", { tools: offer({ properties: { $top: {} } }) }, "Property keys"],
  ["anthropic", { tools: offer({ properties: { a: { exclusiveMinimum: true } } }) }, "exclusiveMinimum"],
  ["anthropic", { model: "claude-opus-4-6", messages: prefilled }, "prefill"],
  ["google", { tools: named("2fa") }, "Must start with a letter"],
  ["google", { store: false }, "'store'"],
  ["google", { messages: step }, "immediately after a user turn"],
  ["groq", { logprobs: true }, "'logprobs'"],
  ["groq", { prompt_cache_key: "k" }, "'prompt_cache_key'"],
  ["mistral", { seed: 1 }, "'seed'"],
  ["mistral", { messages: [{ role: "assistant", content: " " }, { role: "user" }] }, "non-empty"],
  ["mistral", { messages: [...prefilled, { role: "system" }] }, "'system' after role 'assistant'"],
  ["google", { model: "gemini-3-pro", messages: step }, "thought_signature"],
  ["google", { tools: offer({ additionalProperties: false }) }, "additionalProperties"],
  ["deepseek", { messages: step, tools: offer({}) }, "reasoning_content"],
  ["anthropic", { model: "claude-opus-4-7", top_k: 5 }, "top_k"],
  ["anthropic", { model: "claude-opus-4-7", thinking: { type: "enabled" } }, "thinking.type.enabled"],
  ["anthropic", { messages: Array.from({ length: 21 }, () => shows(wide)).flat() }, "many-image"],
  ["deepseek", { messages: shows(image.url) }, "image_url"],
  ["mistral", { messages: step }, "length of 9"],
  ["mistral", { messages: [{ role: "tool" }, { role: "user" }] }, "Unexpected role"],
])("the fake %s refuses, and takes no step (%#)", async (vendor, body, complaint) => {
  await using provider = await FakeProvider.start([], { vendor })
  const response = await fetch(`${provider.baseURL}/chat/completions`, { method: "POST", body: JSON.stringify(body) })
  expect([response.status, await response.text()]).toEqual([400, expect.stringContaining(complaint)])
  expect(provider.refusals).toHaveLength(1)
})

it.each([
  ["openai", "chat/completions", { messages: [{ role: "assistant", content: "" }], moderation: {} }],
  ["openai", "chat/completions", { model: "gpt-5.6", messages: stepWithID("x".repeat(64)) }],
  [
    "openai",
    "responses",
    { input: [{ role: "user", content: [{ type: "input_text", prompt_cache_breakpoint: {} }] }] },
  ],
  ["anthropic", "messages", { model: "claude-haiku-4-5", max_tokens: 0, messages: prefilled, diagnostics: {} }],
  ["anthropic", "messages", { max_tokens: 9, tools: [{ name: "a", input_schema: { type: "object", not: {} } }] }],
  ["google", "chat/completions", { tools: named("files.read:all") }],
  ["groq", "chat/completions", { messages: [{ role: "assistant", content: "So.", reasoning: "hm" }] }],
  ["mistral", "chat/completions", { messages: [prefilled[0], { ...prefilled[1], prefix: true }], random_seed: 1 }],
])("the fake %s takes what the real one does at %s (%#)", async (vendor, path, body) => {
  await using provider = await FakeProvider.start([say("ok")], { vendor })
  const request = { method: "POST", headers: { "anthropic-version": "2023-06-01" }, body: JSON.stringify(body) }
  expect((await fetch(`${provider.baseURL}/${path}`, request)).status).toBe(200)
})

it.live.each([
  ["openai", { type: "file", file: { filename: "a.pdf", file_data: pdf.url } }],
  ["mistral", { type: "document_url", document_url: pdf.url, document_name: "a.pdf" }],
  ["google", { type: "image_url", image_url: { url: pdf.url } }],
  ["groq", undefined],
  ["deepseek", undefined],
])("a PDF from a user or a tool goes to %s in the form that it reads", ([vendor, part]) =>
  Effect.gen(function* () {
    const asked = { role: "user", content: [{ type: "file", ...pdf }] }
    const messages = [asked, foreign(exchange("a", { attachments: [pdf] }))]
    const body = yield* sent(vendor, chat, { modelID: "m" }, { messages, tools })
    for (const { content } of [body.messages[0], body.messages.at(-1)]) {
      if (part) expect(content.at(-1)).toEqual(part)
      else expect(content).toContain('"a.pdf" (application/pdf) cannot be shown')
    }
  }),
)

it.live("Claude is told of a parameter whose name it refuses, and of an older draft's bound", () =>
  Effect.gen(function* () {
    const parameters = {
      type: "object",
      properties: { "page[size]": { type: "integer", minimum: 0, exclusiveMinimum: true }, q: { type: "string" } },
      required: ["page[size]"],
      additionalProperties: false,
    }
    const body = yield* sent(
      "anthropic",
      anthropicMessages,
      { modelID: "claude-opus-5" },
      { tools: [tool(parameters)] },
    )
    expect(body.tools[0].input_schema).toEqual({
      ...parameters,
      properties: { q: { type: "string" } },
      patternProperties: { "^page\\[size\\]$": { title: "page[size]", type: "integer", exclusiveMinimum: 0 } },
    })
  }),
)

it.live("Claude's notes are shown, and stay valid until what came before them changes", () =>
  Effect.gen(function* () {
    const script = [[think("I will read it."), call("read")], say("a"), say("b"), say("c")]
    const { provider, model, events } = yield* serve(
      "anthropic",
      anthropicMessages,
      { modelID: "claude-sonnet-5-5" },
      script,
    )
    const [note, { metadata }] = yield* events({ tools })
    expect(note).toEqual({ type: "reasoning", text: "I will read it." })
    const messages = [user("hi"), { role: "assistant", model, content: [{ ...note, metadata }, exchange("a")] }]
    yield* events({ tools, messages })
    expect(provider.refusals).toEqual([])
    for (const _ of [1, 2]) yield* events({ tools, messages, system: "Changed." })
    expect(provider.refusals).toEqual([expect.stringContaining("signature")])
  }),
)

it.live("Claude through OpenRouter gets breakpoints where this request and the last one end", () =>
  Effect.gen(function* () {
    const messages = [user("go"), ...["a", "b", "c", "d"].map((id) => foreign(exchange(id)))]
    const marked = (modelID) =>
      Effect.map(sent("openrouter", chat, { modelID }, { system: "s", messages, tools }), (body) =>
        body.messages.filter(({ content }) => content?.[0].cache_control).map((each) => each.tool_call_id ?? each.role),
      )
    expect(yield* marked("anthropic/claude-opus-4.5")).toEqual(["system", "b", "c", "d"])
    expect(yield* marked("qwen/qwen3")).toEqual([])
  }),
)

it.live.each([
  [{}, 0, undefined],
  [{ limit: { context: 1_000_000, output: 384_000 } }, 0, 32_000],
  [{ limit: { context: 1_000_000, output: 384_000 }, reasoning: true }, 0, 64_000],
  [{ limit: { context: 32_768, output: 32_768 } }, 0, 8192],
  [{ limit: { context: 32_768, output: 32_768 } }, 120_000, 2768],
  [{ limit: { output: 8000 }, body: { max_tokens: 50_000 } }, 0, 50_000],
])("the output limit for %j after %i characters", ([options, length, limit]) =>
  Effect.map(sent(undefined, chat, { modelID: "m", ...options }, { messages: [user("x".repeat(length))] }), (body) =>
    expect(body.max_tokens).toBe(limit),
  ),
)

it.live("a schema keeps its meaning, and the properties that are named like keywords", () =>
  Effect.gen(function* () {
    const parameters = {
      $defs: { mode: { const: "fast" } },
      oneOf: [
        { properties: { const: { $ref: "#/$defs/mode" }, a: { type: ["string", "null"] } }, required: ["const", "a"] },
        { properties: { const: { $ref: "#/$defs/mode" } }, required: ["const"] },
      ],
    }
    const body = yield* sent("google", chat, { modelID: "gemini-3-pro" }, { tools: [tool(parameters)] })
    expect(body.tools[0].function.parameters).toEqual({
      type: "object",
      properties: { const: { type: "string", enum: ["fast"] }, a: { type: "string", nullable: true } },
      required: ["const"],
    })
  }),
)

it("a model tells the engine what it accepts", () => {
  expect(chat({ modelID: "fast", id: "mistral-small" }).accepts).toEqual({ strictRoles: true })
  for (const protocol of [chat, openAIResponses, anthropicMessages]) {
    expect(protocol({ modelID: "m", accepts: { tools: 3 } }).accepts).toEqual({ tools: 3 })
  }
})
