import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { pixel, user } from "./connect.js"
import { completed, fakeResponses, functionCall, message, reasoning, sends, streamed } from "./responses-wire.js"

const eventsOf = (respond) => Effect.flatMap(fakeResponses(respond), (fake) => fake.events())
const faultOf = (respond) => Effect.flatMap(fakeResponses(respond), (fake) => fake.fault())
const sent = Effect.fnUntraced(function* (request, options = {}) {
  const fake = yield* fakeResponses(sends(completed()), options)
  yield* fake.events(request)
  return fake.requests[0].raw
})

const own = { providerID: "openai", modelID: "gpt-5" }
const other = { providerID: "openai", modelID: "o3" }
const assistant = (model, ...content) => ({ role: "assistant", model, content })
const exchange = (more = {}) => ({ type: "tool", callID: "c1", name: "read", input: {}, output: "text", ...more })
const sealed = { id: "rs_1", encrypted_content: "sealed-rs_1" }
const thought = { type: "reasoning", text: "a\n\nb", metadata: sealed }
const said = { type: "text", text: "hi", metadata: { id: "msg_1", after: "rs_1", phase: "commentary" } }
const output = [reasoning("rs_1", "a", "b"), message("hi", { phase: "commentary" }), functionCall("c1", "f", { n: 1 })]
const without = (pattern) => streamed(output).filter((frame) => !pattern.test(frame.type))

it.effect.each([
  ["as deltas", sends(...streamed(output))],
  ["as whole items", sends(...without(/delta|added/))],
  ["with an empty terminal event", sends(...streamed(output, { output: [] }))],
  ["in the terminal event alone", sends(completed({ output }))],
  ["unstreamed", (response) => response.end(JSON.stringify(completed({ output }).response))],
])("a reply reads the same %s", ([, respond]) =>
  Effect.gen(function* () {
    expect(yield* eventsOf(respond)).toEqual([
      { type: "reasoning", text: "a\n\nb" },
      { type: "part-end", kind: "reasoning", metadata: sealed },
      { type: "text", text: "hi" },
      { type: "part-end", kind: "text", metadata: said.metadata },
      { type: "tool-call", callID: "c1", name: "f", arguments: '{"n":1}' },
      { type: "finish", reason: "tool-calls" },
    ])
  }),
)

it.effect("a refusal is text, and token counts do not overlap", () =>
  Effect.gen(function* () {
    const usage = {
      input_tokens: 100,
      input_tokens_details: { cached_tokens: 60, cache_write_tokens: 10 },
      output_tokens: 50,
      output_tokens_details: { reasoning_tokens: 20 },
    }
    const refusal = message("", { content: [{ type: "refusal", refusal: "No." }] })
    const events = yield* eventsOf(sends(...streamed([refusal], { usage })))
    expect(events[0]).toEqual({ type: "text", text: "No." })
    expect(events.at(-1).tokens).toEqual({ input: 30, output: 30, reasoning: 20, cache: { read: 60, write: 10 } })
  }),
)

const incomplete = (reason) => ({ type: "response.incomplete", response: { incomplete_details: { reason } } })

it.effect("a call that the token limit cuts keeps its half of the arguments", () =>
  Effect.gen(function* () {
    const begun = streamed([{ ...functionCall("c1", "f", {}), arguments: '{"n' }]).slice(0, -2)
    expect(yield* eventsOf(sends(...begun, incomplete("max_output_tokens")))).toEqual([
      { type: "tool-call", callID: "c1", name: "f", arguments: '{"n' },
      { type: "finish", reason: "length" },
    ])
  }),
)

const failed = { type: "response.failed", response: { error: { code: "server_error", message: "Oops" } } }
const error = { type: "error", code: "rate_limit_exceeded", message: "Slow down" }
it.effect.each([
  ["a failed response", [failed], { body: failed }],
  ["an error frame", [error], { body: error }],
  ["the content filter", [incomplete("content_filter")], { body: { error: { code: "content_filter" } } }],
  ["a missing terminal event", [], { transport: "truncated" }],
])("%s is a fault", ([, ending, facts]) =>
  Effect.gen(function* () {
    expect(yield* faultOf(sends(...without(/completed/).concat(ending)))).toMatchObject(facts)
  }),
)

it.effect("a model gets back its reasoning, its phase and each call's result", () =>
  Effect.gen(function* () {
    const read = { name: "read", description: "Reads.", parameters: { type: "object", properties: {} } }
    const messages = [user("go"), assistant(own, thought, said, exchange())]
    expect(yield* sent({ system: "Be brief.", messages, tools: [read], temperature: 0 })).toEqual({
      model: "gpt-5",
      stream: true,
      store: false,
      instructions: "Be brief.",
      prompt_cache_key: "ses_1",
      include: ["reasoning.encrypted_content"],
      reasoning: { summary: "auto" },
      tools: [{ type: "function", ...read, strict: false }],
      input: [
        { type: "message", role: "user", content: [{ type: "input_text", text: "go" }] },
        reasoning("rs_1", "a\n\nb"),
        message("hi", { phase: "commentary", status: "completed" }),
        { type: "function_call", call_id: "c1", name: "read", arguments: "{}" },
        { type: "function_call_output", call_id: "c1", output: "text" },
      ],
    })
  }),
)

it.effect("a model that does not reason gets a temperature and no reasoning settings", () =>
  Effect.gen(function* () {
    const body = yield* sent({ temperature: 0 }, { modelID: "gpt-4.1" })
    expect([body.temperature, body.include, body.reasoning]).toEqual([0, undefined, undefined])
  }),
)

it.effect.each([
  ["another model's", assistant(other, thought, said)],
  ["last in its reply", assistant(own, thought)],
  ["parted from its following item", assistant(own, thought, exchange())],
  ["only an id", assistant(own, { ...thought, metadata: { id: "rs_1" } }, said)],
])("reasoning is dropped when it is %s", ([, reply]) =>
  Effect.gen(function* () {
    const { input } = yield* sent({ messages: [user("go"), reply, user("on")] })
    expect(input.filter((item) => item.type === "reasoning" || item.id)).toEqual([])
  }),
)

it.effect("call ids are bounded and unique, and stay put as the history grows or is compacted", () =>
  Effect.gen(function* () {
    const fake = yield* fakeResponses(sends(completed()))
    const step = () => assistant(other, exchange(), exchange({ callID: "x".repeat(90), name: "no such.tool" }))
    const messages = [user("half an emoji \ud83d"), step(), step(), step()]
    for (const some of [messages.slice(0, 3), messages, messages.slice(2)]) yield* fake.events({ messages: some })
    const [short, long, compacted] = fake.requests.map(({ raw }) => raw.input)
    expect(long.slice(0, short.length)).toEqual(short)
    expect(new Set(long.slice(1).map((item) => item.call_id)).size).toBe(6)
    expect(compacted).toEqual(short.slice(1))
  }),
)

it.effect("images and PDFs travel in prompts and in tool results", () =>
  Effect.gen(function* () {
    const image = { mime: "image/png", url: `data:image/png;base64,${pixel}` }
    const pdf = { mime: "application/pdf", url: "data:application/pdf;base64,AAAA", filename: "a.pdf" }
    const prompt = { role: "user", content: [image, pdf].map((file) => ({ type: "file", ...file })) }
    const { input } = yield* sent({ messages: [prompt, assistant(own, exchange({ attachments: [image, pdf] }))] })
    const files = [
      { type: "input_image", image_url: image.url, detail: "auto" },
      { type: "input_file", filename: "a.pdf", file_data: pdf.url },
    ]
    expect(input[0].content).toEqual(files)
    expect(input[2].output).toEqual([{ type: "input_text", text: "text" }, ...files])
  }),
)
