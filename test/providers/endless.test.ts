import { expect, it } from "@effect/vitest"
import { Effect, Stream } from "effect"
import { defaultLimits, fromAiSdk, Limits } from "keelson/engine"
import { fakeAnthropic } from "./anthropic-wire.js"
import { delta, fakeOpenAI, frames } from "./chat-wire.js"
import { ask } from "./connect.js"
import { fakeResponses } from "./responses-wire.js"

const small = Effect.provideService(Limits, { ...defaultLimits, replyCharacters: 5_000, replyParts: 20 })
const piece = "x".repeat(100)
const mebibyte = "x".repeat(1024 * 1024)

/** Writes for as long as anyone reads. */
const forever = (next) => (response) => {
  let index = 0
  const write = () => response.write(next(index++), (error) => error || setImmediate(write))
  write()
}

const chatCall = (index, text) =>
  delta({ tool_calls: [{ index, id: `c${index}`, function: { name: "t", arguments: text } }] })
const block = (index) => ({
  type: "content_block_start",
  index,
  content_block: { type: "tool_use", id: `c${index}`, name: "t" },
})
const blockPiece = { type: "content_block_delta", index: 0, delta: { partial_json: piece } }
const item = (index) => ({
  type: "response.output_item.added",
  output_index: index,
  item: { type: "function_call", name: "t" },
})
const itemPiece = { type: "response.function_call_arguments.delta", output_index: 0, delta: piece }

it.effect.each([
  ["a chat call's arguments", fakeOpenAI, () => frames(chatCall(0, piece)), "replyCharacters"],
  ["chat calls", fakeOpenAI, (i) => frames(chatCall(i, "{}")), "replyParts"],
  ["an Anthropic call's arguments", fakeAnthropic, (i) => frames(i ? blockPiece : block(0)), "replyCharacters"],
  ["Anthropic calls", fakeAnthropic, (i) => frames(block(i)), "replyParts"],
  ["a Responses call's arguments", fakeResponses, (i) => frames(i ? itemPiece : item(0)), "replyCharacters"],
  ["Responses calls", fakeResponses, (i) => frames(item(i)), "replyParts"],
  ["one line", fakeOpenAI, (i) => (i ? mebibyte : "data: "), "A frame has over"],
  ["keep-alives", fakeOpenAI, () => `: ${mebibyte.slice(0, 50_000)}\n\n`, "The response has over"],
])(
  "no end to %s is a fault, and the connection is closed",
  ([, connect, next, said]) =>
    Effect.gen(function* () {
      const fake = yield* connect(forever(next))
      expect(yield* small(fake.fault())).toMatchObject({ code: "endless_reply", detail: expect.stringContaining(said) })
      yield* fake.hangUp
    }),
  60_000,
)

it.effect.each([
  { type: "text-delta", id: "a", delta: piece },
  { type: "tool-input-delta", id: "a", delta: piece },
  { type: "tool-input-start", id: "a", toolName: "t" },
  { type: "tool-call", toolCallId: "a", toolName: "t", input: "{}" },
  { type: "raw" },
])("an AI SDK model that sends $type for ever is cut off", (part) =>
  Effect.gen(function* () {
    let signal
    const doStream = async ({ abortSignal }) => {
      signal = abortSignal
      return { stream: new ReadableStream({ pull: (controller) => controller.enqueue(part) }) }
    }
    const model = fromAiSdk({ specificationVersion: "v3", provider: "p", modelId: "m", doStream })
    expect(yield* small(Effect.flip(Stream.runDrain(model.stream(ask()))))).toMatchObject({ code: "endless_reply" })
    expect(signal.aborted).toBe(true)
  }),
)
