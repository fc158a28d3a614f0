/** Streams as gateways really send them. */
import { describe, expect, it } from "@effect/vitest"
import { Effect, Stream } from "effect"
import { anthropicMessages, chatCompletions, openAIResponses } from "keelson/providers"
import { failWith, FakeProvider, say } from "keelson/testing"
import { delta, ending, frames } from "./chat-wire.js"
import { ask } from "./connect.js"

const tools = ["read", "read_file", "list"].map((name) => ({ name, description: "", parameters: { type: "object" } }))
const play = Effect.fnUntraced(function* (protocol, step) {
  const { baseURL } = yield* FakeProvider.make([step])
  return yield* Stream.runCollect(protocol({ modelID: "m", baseURL }).stream(ask({ tools })))
})
const eventsOf = (protocol, data) => play(protocol, failWith({ status: 200, body: frames(...data) }))
const expectCalls = (protocol, data, expected) =>
  Effect.map(eventsOf(protocol, data), (events) => {
    const calls = events.filter(({ type }) => type === "tool-call")
    expect(calls.map((call) => call.name + call.arguments)).toEqual(expected)
  })

const _ = undefined
const [A, B] = ['{"n":1}', '{"n":2}']
const one = [`read${A}`]
const two = [`read${A}`, `read${B}`]
const pieces = [
  [0, "a", "read", ""],
  [0, _, _, '{"n"'],
  [0, _, _, ":1}"],
]

// oxfmt-ignore
it.live.each([
  ["resent whole", [...pieces, [0, "a", "read", A]], one],
  ["resent with other spacing", [...pieces, [0, "a", "read", '{ "n": 1 }']], one],
  ["resent under a new index", [...pieces, [1, "a", "read", A]], one],
  ["resent under a new id", [...pieces, [0, "b", "read", A]], one],
  ["resent with no heading", [...pieces, [0, _, _, A]], one],
  ["resent in pieces", [...pieces, ...pieces], one],
  ["resent before its last piece", [...pieces.slice(0, 2), [0, "a", "read", A]], one],
  ["resent after another call", [...pieces, [1, "b", "read", B], [0, "a", "read", A], [1, "b", "read", B]], two],
  ["closed by its heading", [...pieces, [0, "a", "read", ""]], one],
  ["closed by {}", [...pieces, [0, _, _, "{}"]], one],
  ["opened by {}", [[0, "a", "read", "{}"], ...pieces.slice(1)], one],
  ["in snapshots", [[0, "a", "read", "{"], [0, _, _, '{"n"'], [0, _, _, A]], one],
  ["nested like a snapshot", [[0, "a", "read", '{"n":'], [0, _, _, A], [0, _, _, "}"]], [`read{"n":${A}}`]],
  ["with a new index each time", [[0, "a", "read", ""], [1, _, _, '{"n"'], [2, _, _, ":1}"]], one],
  ["with a new index and the same heading", [[0, "a", "read", ""], [1, "a", "read", '{"n"'], [2, "a", "read", ":1}"]], one],
  ["with a new id and the same name", [[0, "a", "read", ""], [0, "b", "read", '{"n"'], [0, "c", "read", ":1}"]], one],
  ["with its name in pieces", [[0, "a", "read", ""], [0, _, "_file", ""], [0, _, _, A]], [`read_file${A}`]],
  ["with its name last", [[0, "a", _, A], [0, _, "read", ""]], one],
  ["with one id, interleaved", [[0, "a", "read", '{"n"'], [1, "a", "read", '{"n"'], [0, "a", _, ":1}"], [1, "a", _, ":2}"]], two],
  ["with one id and one index", [[0, "a", "read", A], [0, "a", "read", B]], two],
  ["with one index, interleaved", [[0, "a", "read", ""], [0, "b", "read", ""], [0, "a", _, A], [0, "b", _, B]], two],
  ["with no arguments, and then another", [[_, _, "list", ""], [_, _, "read", A]], ["list{}", `read${A}`]],
  ["really made twice", [[0, "a", "read", A], [1, "b", "read", A]], [...one, ...one]],
])("a chat call %s", ([, fragments, expected]) => {
  const data = fragments.map(([index, id, name, text]) => delta({ tool_calls: [{ index, id, function: { name, arguments: text } }] }))
  return expectCalls(chatCompletions, [...data, ...ending("tool_calls")], expected)
})

const start = (index, id, input = {}) => ({
  type: "content_block_start",
  index,
  content_block: { type: "tool_use", id, name: "read", input },
})
const json = (index, partial_json) => ({ type: "content_block_delta", index, delta: { partial_json } })
const stop = (index) => ({ type: "content_block_stop", index })
it.live.each([
  ["resent whole", [start(0, "a"), json(0, A), stop(0), start(1, "a", { n: 1 }), stop(1)], one],
  ["in snapshots", [start(0, "a"), json(0, '{"n"'), json(0, A), stop(0)], one],
  ["with one index and no stops", [start(0, "a"), json(0, A), start(0, "b"), json(0, B)], two],
  ["with no index on its pieces", [start(1, "a"), json(_, A), stop(1)], one],
])("a Messages call %s", ([, data, expected]) =>
  expectCalls(
    anthropicMessages,
    [data, { type: "message_delta", delta: { stop_reason: "tool_use" } }].flat(),
    expected,
  ),
)

const item = (stage, output_index, call_id, text = "") => ({
  type: `response.output_item.${stage}`,
  output_index,
  item: { type: "function_call", id: `fc_${call_id}`, call_id, name: "read", arguments: text },
})
const piece = (id, delta) => ({ type: "response.function_call_arguments.delta", item_id: `fc_${id}`, delta })
it.live.each([
  ["done twice", [item("added", 0, "a"), item("done", 0, "a", A), item("done", 1, "a", A)], one],
  ["with one index", [item("added", 0, "a"), item("added", 0, "b"), piece("a", A), piece("b", B)], two],
  ["whole when it is added", [item("added", 0, "a", A), item("done", 0, "a")], one],
])("a Responses call %s", ([, data, expected]) =>
  expectCalls(openAIResponses, [data, { type: "response.completed", response: {} }].flat(), expected),
)

it.live.each([
  [[{ finish_reason: "stop", native_finish_reason: "MAX_TOKENS" }], "length"],
  [[{ finish_reason: "length" }, { finish_reason: "stop" }], "length"],
  [[{ finish_reason: "stop", native_finish_reason: "MALFORMED_FUNCTION_CALL" }], "malformed"],
  [[{ finish_reason: "UNEXPECTED_TOOL_CALL" }], "malformed"],
])("the ending %j is not a whole reply's", ([choices, reason]) =>
  Effect.map(
    eventsOf(
      chatCompletions,
      choices.map((choice) => ({ choices: [choice] })),
    ),
    (events) => expect(events.at(-1).reason).toBe(reason),
  ),
)

describe.each([
  ["chat completions", chatCompletions],
  ["Messages", anthropicMessages],
  ["Responses", openAIResponses],
])("a think block in %s", (_name, protocol) => {
  it.live.each([
    ["\n<think>\na < b</think>\n\nFour.", "a < b", "Four."],
    ["<think>\n\n</think>Four.", "", "Four."],
    ["<thought>never closed </th", "never closed </th", ""],
    ["Write <think>a</think>.", "", "Write <think>a</think>."],
    [" <thin", "", " <thin"],
  ])("%j", ([reply, reasoning, text]) =>
    Effect.gen(function* () {
      for (const step of [say(reply), say(...reply.split(""))]) {
        const events = yield* play(protocol, step)
        const all = (kind) => events.flatMap((event) => (event.type === kind ? [event.text] : [])).join("")
        expect([all("reasoning"), all("text")]).toEqual([reasoning, text])
      }
    }),
  )
})
