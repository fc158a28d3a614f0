import { createServer } from "node:http"
import { crc32 } from "node:zlib"
import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock"
import { createAzure } from "@ai-sdk/azure"
import { createGoogleGenerativeAI } from "@ai-sdk/google"
import { Effect, Stream } from "effect"
import { fromAiSdk } from "keelson/engine"
import { open, tool } from "keelson/promise"
import { expect, it, onTestFinished } from "vitest"
import { z } from "zod"
import { resolveProviders } from "../../packages/host/src/config/providers.js"
import { makeModel } from "../../packages/host/src/layers/models.js"

const serve = async (...answers) => {
  const bodies = []
  const server = createServer(async (request, response) => {
    let text = ""
    for await (const chunk of request) text += chunk
    answers[bodies.push(JSON.parse(text)) - 1](response)
  })
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve))
  onTestFinished(() => server.close().closeAllConnections())
  return { bodies, options: { baseURL: `http://127.0.0.1:${server.address().port}`, apiKey: "key", region: "r" } }
}
const usageMetadata = {
  promptTokenCount: 10,
  cachedContentTokenCount: 4,
  candidatesTokenCount: 3,
  thoughtsTokenCount: 2,
}
const gemini = (parts, finishReason) => (response) =>
  response
    .writeHead(200, { "content-type": "text/event-stream" })
    .end(
      `data: ${JSON.stringify({ candidates: [{ content: { role: "model", parts }, finishReason }], usageMetadata })}\n\n`,
    )
const body = { message: "Slow down", error: { code: 429, message: "Slow down", status: "RESOURCE_EXHAUSTED" } }
const limited = (response) => response.writeHead(429, { "Retry-After": "7" }).end(JSON.stringify(body))
const hello = { role: "user", content: [{ type: "text", text: "Hello" }] }
const ask = (model, messages = [hello]) => model.stream({ sessionID: "s", system: "", messages, tools: [] })
const faultOf = (model) => Effect.runPromise(Effect.flip(Stream.runDrain(ask(model))))
const google = ({ options }, more) => fromAiSdk(createGoogleGenerativeAI(options)("gemini-3.8-flash"), more)

it("a tool whose name a vendor would refuse is offered, run and stored all the same", async () => {
  const callOffered = (response) => gemini([{ functionCall: { name: offered(), args: {} } }], "STOP")(response)
  const { bodies, options } = await serve(callOffered, gemini([{ text: "Done." }], "STOP"))
  const offered = () =>
    bodies[0].tools[0].functionDeclarations.find(({ description }) => description === "Refunds.").name
  const refund = tool({ name: "refund an order", description: "Refunds.", input: z.object({}), run: () => "Refunded." })
  const keelson = await open({ model: google({ options }), tools: [refund] })
  onTestFinished(() => keelson.close())
  const { id } = await keelson.create()
  await keelson.prompt(id, "Refund it.")
  expect(offered()).toMatch(/^refund_an_order_\w+$/)
  expect(bodies[1].contents.at(-1).parts[0].functionResponse).toMatchObject({
    name: offered(),
    response: { content: "Refunded." },
  })
  const parts = (await keelson.snapshot(id)).messages.flatMap(({ parts }) => parts)
  expect(parts.find(({ type }) => type === "tool").tool).toBe("refund an order")
})

it("Gemini calls a tool, and gets its signature back", async () => {
  const call = { functionCall: { name: "weather", args: { city: "Bergen" } }, thoughtSignature: "signed" }
  const { bodies, options } = await serve(gemini([call], "STOP"), gemini([{ text: "Take a coat." }], "STOP"))
  const input = z.object({ city: z.string() })
  const weather = tool({ name: "weather", description: "Weather.", input, run: ({ city }) => `Rain in ${city}.` })
  const keelson = await open({ model: createGoogleGenerativeAI(options)("gemini-3.8-flash"), tools: [weather] })
  onTestFinished(() => keelson.close())
  expect((await keelson.prompt((await keelson.create()).id, "A coat?")).text).toBe("Take a coat.")
  expect(bodies[1].contents[1].parts).toMatchObject([call])
  expect(JSON.stringify(bodies[1].contents[2])).toContain("Rain in Bergen.")
})

it("files are sent, usage is counted, and another model's reasoning stays behind", async () => {
  const fake = await serve(gemini([{ text: "Half" }], "MAX_TOKENS"))
  const content = [{ type: "reasoning", text: "private" }, ...hello.content]
  const file = { role: "user", content: [{ type: "file", mime: "image/png", url: "data:image/png;base64,AAAA" }] }
  const history = [hello, { role: "assistant", model: { providerID: "a", modelID: "b" }, content }, file]
  const events = await Effect.runPromise(Stream.runCollect(ask(google(fake), history)))
  const tokens = { input: 6, output: 3, reasoning: 2, cache: { read: 4, write: 0 } }
  expect(events.at(-1)).toEqual({ type: "finish", reason: "length", tokens })
  expect(fake.bodies[0].contents.slice(1).map(({ parts }) => parts)).toEqual([
    [{ text: "Hello" }],
    [{ inlineData: { mimeType: "image/png", data: "AAAA" } }],
  ])
})

it.each([
  [undefined, { transport: "truncated" }],
  ["SAFETY", { body: { error: { code: "content_filter" } } }],
])("a reply that ends with %s is a fault", async (reason, fault) => {
  expect(await faultOf(google(await serve(gemini([{ text: "Half" }], reason))))).toMatchObject(fault)
})

it("a silent provider is a fault", async () => {
  expect(await faultOf(google(await serve(() => {}), { timeout: 1 }))).toMatchObject({ transport: "silence" })
})

it("an interruption closes a request that is still waiting", async () => {
  const controller = new AbortController()
  let closed = Promise.resolve("never opened")
  const fake = await serve((response) => {
    closed = new Promise((resolve) => response.on("close", () => resolve("closed")))
    controller.abort()
  })
  await Effect.runPromiseExit(Stream.runDrain(ask(google(fake))), { signal: controller.signal })
  expect(await closed).toBe("closed")
})

it.each([createGoogleGenerativeAI, createAmazonBedrock, createAzure])(
  "an error keeps its facts (%#)",
  async (create) => {
    const fault = await faultOf(fromAiSdk(create((await serve(limited)).options)("m")))
    expect(fault).toMatchObject({ stage: "response", status: 429, headers: { "retry-after": "7" }, body })
  },
)

const configured = (p) => resolveProviders([], { provider: { p } }, { env: {}, directory: process.cwd() })

it.each(["@ai-sdk/amazon-bedrock", "@ai-sdk/azure"])("a config loads %s from the project", async (npm) => {
  const { p } = await Effect.runPromise(configured({ npm, options: (await serve(limited)).options }))
  expect(await faultOf(makeModel(p, { providerID: "p", modelID: "m" }))).toMatchObject({ status: 429, body })
})

it.each([
  [200, { code: "endless_reply" }],
  [502, { status: 502 }],
])(
  "a package that a config names is cut off from a body without end, at status %i",
  async (status, facts) => {
    const closed = Promise.withResolvers()
    const endless = (response) => {
      const write = (error?) => error || response.write("x".repeat(1024 * 1024), write)
      response.on("close", closed.resolve).writeHead(status).write("data: ", write)
    }
    const { options } = await serve(endless)
    const { p } = await Effect.runPromise(configured({ npm: "@ai-sdk/azure", options }))
    expect(await faultOf(makeModel(p, { providerID: "p", modelID: "m" }))).toMatchObject(facts)
    await closed.promise
  },
  60_000,
)

it("a missing package comes with the command to install it", async () => {
  const { reason } = await Effect.runPromise(Effect.flip(configured({ npm: "@absent/provider/edge" })))
  expect(reason).toMatch(/npm install @absent\/provider$/)
})

const word = (value) => Buffer.from(value.toString(16).padStart(8, "0"), "hex")
const checked = (bytes) => Buffer.concat([bytes, word(crc32(bytes))])
const awsFrame = ([type, event]) => {
  const fields = Object.entries({ ":message-type": "event", ":event-type": type })
  const head = Buffer.from(
    fields.map(([k, v]) => `${String.fromCharCode(k.length)}${k}\x07\0${String.fromCharCode(v.length)}${v}`).join(""),
  )
  const payload = Buffer.from(JSON.stringify(event))
  const prelude = checked(Buffer.concat([word(16 + head.length + payload.length), word(head.length)]))
  return checked(Buffer.concat([prelude, head, payload]))
}
const converse = (response) =>
  response.end(
    Buffer.concat(
      [
        ["contentBlockDelta", { contentBlockIndex: 0, delta: { reasoningContent: { text: "Hm." } } }],
        ["contentBlockDelta", { contentBlockIndex: 0, delta: { reasoningContent: { signature: "signed" } } }],
        ["contentBlockStop", { contentBlockIndex: 0 }],
        ["contentBlockDelta", { contentBlockIndex: 1, delta: { text: "Yes." } }],
        ["contentBlockStop", { contentBlockIndex: 1 }],
        ["messageStop", { stopReason: "end_turn" }],
      ].map(awsFrame),
    ),
  )

it("Bedrock answers as a fallback, and gets its signed reasoning back", async () => {
  const { bodies, options } = await serve(converse, converse)
  const denied = (response) => response.writeHead(401).end("{}")
  const model = google(await serve(denied, denied))
  const keelson = await open({ model, retry: { fallbacks: [createAmazonBedrock(options)("m")] } })
  onTestFinished(() => keelson.close())
  const { id } = await keelson.create()
  expect((await keelson.prompt(id, "Well?")).text).toBe("Yes.")
  await keelson.prompt(id, "Are you sure?")
  expect(bodies[1].messages[1].content).toEqual([
    { reasoningContent: { reasoningText: { text: "Hm.", signature: "signed" } } },
    { text: "Yes." },
  ])
})

it.each(["application/msword", "video/mp4", "audio/ogg"])(
  "a file that a package will not send is left out: %s",
  async (mime) => {
    const sent = []
    const fetch = async (_url, { body }) => {
      sent.push(body)
      const chunk = { choices: [{ index: 0, delta: { content: "done" }, finish_reason: "stop" }] }
      return new Response(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`)
    }
    const k = await open({ model: createAzure({ baseURL: "http://model.test", apiKey: "none", fetch }).chat("m") })
    onTestFinished(() => k.close())
    const { id } = await k.create()
    const parts = [{ type: "file", mime, filename: "odd", url: `data:${mime};base64,UEs=` }]
    expect((await k.prompt(id, { text: "read this", parts })).settlement._tag).toBe("Answered")
    expect((await k.prompt(id, "and now?")).settlement._tag).toBe("Answered")
    expect(sent).toEqual(Array(2).fill(expect.stringContaining("The attachment odd was left out")))
  },
)

it.each([
  [
    "anthropic.messages",
    { cachedInputTokens: 900 },
    { anthropic: { cacheCreationInputTokens: 30 } },
    [100, 20, 900, 30],
  ],
  [
    "vertex.anthropic.messages",
    { cachedInputTokens: 40 },
    { anthropic: { cacheCreationInputTokens: null } },
    [100, 20, 40, 0],
  ],
  ["amazon-bedrock", { cachedInputTokens: 40 }, undefined, [100, 20, 40, 0]],
  ["amazon-bedrock", {}, { bedrock: { usage: { cacheWriteInputTokens: 30 } } }, [100, 20, 0, 30]],
  ["openai.responses", { cachedInputTokens: 40, reasoningTokens: 5 }, undefined, [60, 15, 40, 0]],
  ["google.generative-ai", { cachedInputTokens: 40, reasoningTokens: 5, totalTokens: 125 }, undefined, [60, 20, 40, 0]],
])("on specification v2, %s has each token counted once", async (provider, more, providerMetadata, counts) => {
  const usage = { inputTokens: 100, outputTokens: 20, totalTokens: 120, ...more }
  const stream = new ReadableStream({
    start(controller) {
      controller.enqueue({ type: "finish", finishReason: "stop", usage, providerMetadata })
      controller.close()
    },
  })
  const model = {
    specificationVersion: "v2",
    provider,
    modelId: "m",
    supportedUrls: {},
    doStream: async () => ({ stream }),
  }
  const { tokens } = (await Effect.runPromise(Stream.runCollect(ask(fromAiSdk(model))))).at(-1)
  expect([tokens.input, tokens.output, tokens.cache.read, tokens.cache.write]).toEqual(counts)
})
