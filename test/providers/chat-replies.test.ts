import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { delta, ending, fakeOpenAI, frames, sends } from "./chat-wire.js"

const eventsOf = (respond) => Effect.flatMap(fakeOpenAI(respond), (fake) => fake.events())
const faultOf = (respond) => Effect.flatMap(fakeOpenAI(respond), (fake) => fake.fault())
const hi = delta({ content: "hi" })
const saidHi = [
  { type: "text", text: "hi" },
  { type: "finish", reason: "stop" },
]

it.effect("deltas that arrive together become one event", () =>
  Effect.gen(function* () {
    const deltas = [{ reasoning_content: "a" }, { reasoning_content: "b" }, { content: "c" }, { content: "d" }]
    expect(yield* eventsOf(sends(...deltas.map((fields) => delta(fields)), ...ending("length")))).toEqual([
      { type: "reasoning", text: "ab" },
      { type: "part-end", kind: "reasoning", metadata: { field: "reasoning_content" } },
      { type: "text", text: "cd" },
      { type: "finish", reason: "length" },
    ])
  }),
)

it.effect("signed reasoning is kept whole", () =>
  Effect.gen(function* () {
    const piece = (text, signature?) =>
      delta({ reasoning: text, reasoning_details: [{ type: "reasoning.text", index: 0, text, signature }] })
    const [thought, end] = yield* eventsOf(sends(piece("a"), piece("b", "sig"), ...ending()))
    expect(thought).toEqual({ type: "reasoning", text: "ab" })
    expect(end.metadata).toEqual({
      reasoning_details: [{ type: "reasoning.text", index: 0, text: "ab", signature: "sig" }],
    })
  }),
)

const part = (index, id, name, text) => ({ index, id, function: { name, arguments: text } })
const none = undefined
it.effect.each([
  [
    "interleaved by index",
    [part(0, "a", "f", '{"n"'), part(1, "b", "f", '{"n"'), part(0, none, none, ":1}"), part(1, none, none, ":2}")],
  ],
  ["with no index", [part(none, "a", "f", '{"n"'), part(none, none, none, ":1}"), part(none, "b", "f", '{"n":2}')]],
  ["all at index 0", [part(0, "a", "f", '{"n":1}'), part(0, "b", "f", '{"n":2}')]],
  ["with no index or id", [part(none, "", "f", '{"n":1}'), part(none, "", "f", '{"n":2}')]],
  ["with the name repeated", [part(0, "a", "f", '{"n"'), part(0, "a", "f", ":1}"), part(1, "b", "f", '{"n":2}')]],
  ["with a new id each time", [part(0, "a", "f", '{"n"'), part(0, "z", none, ":1}"), part(1, "b", "f", '{"n":2}')]],
  ["with objects for arguments", [part(0, "a", "f", { n: 1 }), part(1, "b", "f", { n: 2 })]],
])("tool calls are put together %s", ([, fragments]) =>
  Effect.gen(function* () {
    const events = yield* eventsOf(sends(...fragments.map((call) => delta({ tool_calls: [call] })), ...ending("stop")))
    expect(events).toMatchObject([
      { type: "tool-call", name: "f", arguments: '{"n":1}' },
      { type: "tool-call", name: "f", arguments: '{"n":2}' },
      { type: "finish", reason: "tool-calls" },
    ])
    expect(events[0].callID).not.toBe(events[1].callID)
  }),
)

it.effect("a call keeps its thought signature", () =>
  Effect.gen(function* () {
    const extra_content = { google: { thought_signature: "sig" } }
    const [call] = yield* eventsOf(
      sends(delta({ tool_calls: [{ ...part(0, "a", "f", ""), extra_content }] }), ...ending()),
    )
    expect(call).toEqual({ type: "tool-call", callID: "a", name: "f", arguments: "{}", metadata: { extra_content } })
  }),
)

it.effect.each([
  {
    completion_tokens: 50,
    prompt_tokens_details: { cached_tokens: 60 },
    completion_tokens_details: { reasoning_tokens: 20 },
  },
  {
    completion_tokens: 30,
    prompt_tokens_details: { cached_tokens: 60 },
    completion_tokens_details: { reasoning_tokens: 20 },
  },
  { completion_tokens: 30, prompt_cache_hit_tokens: 60 },
])("token counts do not overlap: %j", (counts) =>
  Effect.gen(function* () {
    const usage = { prompt_tokens: 100, total_tokens: 150, ...counts }
    const events = yield* eventsOf(sends(hi, delta({}, "stop"), { choices: [], usage }, "[DONE]"))
    expect(events.at(-1).tokens).toEqual({ input: 40, output: 30, reasoning: 20, cache: { read: 60, write: 0 } })
  }),
)

it.effect.each([
  ["one JSON body", JSON.stringify({ choices: [{ message: { content: "hi" }, finish_reason: "stop" }] })],
  ["no [DONE]", frames(hi, delta({}, "stop"))],
  ["no last blank line", frames(hi, delta({}, "stop")).trimEnd()],
  ["no finish reasons at all", frames({ choices: [{ delta: { content: "hi" } }] }, "[DONE]")],
  ["an error after the end", frames(hi, delta({}, "stop"), { error: { message: "late" } })],
  ["comments and pings", `: wait\n\nevent: ping\ndata: ping\n\n${frames(hi, ...ending())}`],
  ["blank error fields", frames({ ...hi, error: null, base_resp: { status_code: 0 } }, ...ending())],
])("a reply with %s is complete", ([, body]) =>
  Effect.gen(function* () {
    expect(yield* eventsOf((response) => response.end(body))).toEqual(saidHi)
  }),
)

it.effect.each([
  ["a clean end", frames(hi), "truncated"],
  ["half a frame", `${frames(hi)}data: {"choi`, "truncated"],
  ["a gateway's [DONE]", frames(hi, "[DONE]"), "truncated"],
  ["no body", "", "truncated"],
  ["a frame that is not JSON", frames(hi, "oops", ...ending()), "malformed"],
  ["a web page", "<html>Sign in</html>", "malformed"],
  ["other JSON", '{"ok":true}', "malformed"],
])("a reply with %s and no finish reason is not", ([, body, transport]) =>
  Effect.gen(function* () {
    expect(yield* faultOf((response) => response.end(body))).toMatchObject({ stage: "stream", transport })
  }),
)

it.effect.each([
  { error: { message: "busy", type: "rate_limit_error" } },
  { error: "busy" },
  { type: "error", code: "request_timeout", message: "gone" },
  { type: "response.failed", response: { error: { code: "server_error" } } },
  { code: "InternalError", message: "peer closed" },
  { base_resp: { status_code: 1008, status_msg: "insufficient balance" } },
  { choices: [{ delta: {}, error: { code: 502 } }] },
  delta({}, "error"),
  { choices: [{ delta: {}, finish_reason: "stop", native_finish_reason: "network_error" }] },
])("an error under status 200 is reported as it came: %j", (frame) =>
  Effect.gen(function* () {
    const expected = { _tag: "ProviderFault", stage: "stream", status: 200, body: frame }
    expect(yield* faultOf(sends(hi, frame, ...ending()))).toMatchObject(expected)
    expect(yield* faultOf((response) => response.end(JSON.stringify(frame)))).toMatchObject(expected)
  }),
)

it.effect("a filtered reply is a fault", () =>
  Effect.gen(function* () {
    const fault = yield* faultOf(sends(hi, ...ending("content_filter")))
    expect(fault).toMatchObject({ stage: "stream", body: { error: { code: "content_filter" } } })
  }),
)
