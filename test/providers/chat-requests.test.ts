import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { delta, ending, fakeOpenAI, sends } from "./chat-wire.js"
import { pixel, user } from "./connect.js"

const ok = sends(delta({ content: "ok" }), ...ending())
const own = { providerID: "openai", modelID: "m" }
const other = { providerID: "other", modelID: "m" }
const assistant = (model, ...content) => ({ role: "assistant", model, content })
const exchange = (more = {}) => ({
  type: "tool",
  callID: "c1",
  name: "read",
  input: { path: "a" },
  output: "text",
  isError: false,
  ...more,
})
const image = { mime: "image/png", url: `data:image/png;base64,${pixel}` }

const sent = Effect.fnUntraced(function* (request, options = {}) {
  const fake = yield* fakeOpenAI(ok, options)
  yield* fake.events(request)
  const { path, headers, raw } = fake.requests[0]
  return { url: path, headers, body: raw }
})

it.effect("sends the key, the settings, the tools and each call with its result", () =>
  Effect.gen(function* () {
    const read = { name: "read", description: "Reads.", parameters: { type: "object", properties: {} } }
    const messages = [user("go"), assistant(own, { type: "text", text: "Reading." }, exchange())]
    const { url, headers, body } = yield* sent(
      { system: "Be brief.", messages, tools: [read], temperature: 0 },
      { headers: { "X-Team": "a" }, body: { max_completion_tokens: 5 } },
    )
    expect(url).toBe("/v1/chat/completions")
    expect(headers).toMatchObject({ authorization: "Bearer test-key", "x-team": "a" })
    expect(body).toEqual({
      model: "m",
      stream: true,
      stream_options: { include_usage: true },
      temperature: 0,
      max_completion_tokens: 5,
      tools: [{ type: "function", function: read }],
      messages: [
        { role: "system", content: "Be brief." },
        { role: "user", content: "go" },
        {
          role: "assistant",
          content: "Reading.",
          tool_calls: [{ id: "c1", type: "function", function: { name: "read", arguments: '{"path":"a"}' } }],
        },
        { role: "tool", tool_call_id: "c1", content: "text" },
      ],
    })
  }),
)

it.effect("mends history that the provider would refuse", () =>
  Effect.gen(function* () {
    const messages = [
      user("half an emoji \ud83d"),
      assistant(own, { type: "reasoning", text: "only thought" }),
      assistant(other, exchange({ callID: "x".repeat(90), name: "no such.tool" })),
    ]
    const { body } = yield* sent({ messages })
    expect(body.messages.map((message) => message.role)).toEqual(["user", "assistant", "tool"])
    expect(body.messages[0].content).toBe("half an emoji \uFFFD")
  }),
)

it.effect("sends images as images, text files as text, and a note for the rest", () =>
  Effect.gen(function* () {
    const files = [
      image,
      { mime: "text/plain", url: "data:text/plain;base64,aGk=", filename: "a.txt" },
      { mime: "application/zip", url: "data:;base64,AA==" },
    ]
    const { body } = yield* sent({
      messages: [{ role: "user", content: files.map((file) => ({ type: "file", ...file })) }],
    })
    expect(body.messages[0].content).toEqual([
      { type: "image_url", image_url: { url: image.url } },
      { type: "text", text: 'Attached file "a.txt" (text/plain):\nhi' },
      { type: "text", text: "Attached file (application/zip) cannot be shown to this model." },
    ])
  }),
)

it.effect("a tool's image follows all of the results", () =>
  Effect.gen(function* () {
    const { body } = yield* sent({
      messages: [assistant(own, exchange({ attachments: [image] }), exchange({ callID: "c2" }))],
    })
    expect(body.messages.map((message) => message.role)).toEqual(["assistant", "tool", "tool", "user"])
    expect(body.messages[3].content[1].image_url.url).toBe(image.url)
  }),
)

it.effect("reasoning and signatures go back only to the model that wrote them", () =>
  Effect.gen(function* () {
    const extra_content = { google: { thought_signature: "sig" } }
    const content = [
      { type: "reasoning", text: "hm", metadata: { field: "reasoning_content" } },
      exchange({ metadata: { extra_content } }),
    ]
    const back = yield* sent({ messages: [assistant(own, ...content)] }, { vendor: "deepseek" })
    expect(back.body.messages[0]).toMatchObject({ reasoning_content: "hm", tool_calls: [{ extra_content }] })
    const foreign = yield* sent({ messages: [assistant(other, ...content)] })
    expect(JSON.stringify(foreign.body)).not.toMatch(/hm|sig/)
    const unmarked = yield* sent({ messages: [assistant(own, { type: "reasoning", text: "hm" }, exchange())] })
    expect(JSON.stringify(unmarked.body)).not.toContain("hm")
  }),
)

it.effect("unchanged history is not read again", () =>
  Effect.gen(function* () {
    let reads = 0
    const message = {
      role: "user",
      get content() {
        reads++
        return user("hi").content
      },
    }
    const fake = yield* fakeOpenAI(ok)
    yield* fake.events({ messages: [message] })
    yield* fake.events({ messages: [message, user("more")] })
    expect(reads).toBe(1)
    expect(fake.requests[1].raw.messages).toHaveLength(2)
  }),
)

it.effect.each([
  [{ baseURL: "localhost:1/v1" }, "baseURL"],
  [{ apiKey: "hunter\n2" }, "apiKey"],
  [{ headers: { "x-key": "hunter\n2" } }, "x-key"],
  [{ chunkTimeout: 0 }, "chunkTimeout"],
])("a bad setting is named, and its value is not: %j", ([options, name]) =>
  Effect.gen(function* () {
    const fake = yield* fakeOpenAI(ok, options)
    const failure = yield* fake.fault()
    expect(failure).toMatchObject({ _tag: "InvalidRequest", message: expect.stringContaining(name) })
    expect(failure.message).not.toContain("hunter")
    expect(fake.requests).toEqual([])
  }),
)
