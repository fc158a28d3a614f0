/** The three model protocols, over bytes that arrive in any pieces, stop anywhere or make no sense. */
import { afterEach, describe, expect, vi } from "vitest"
import { Effect, Stream } from "effect"
import { anthropicMessages, chatCompletions, openAIResponses } from "keelson/providers"
import { delta } from "../providers/chat-wire.js"
import { ask } from "../providers/connect.js"
import { awkward, integer, jsonOf, listOf, oneOf, property, textOf } from "./property.js"

const chat = (texts, input) => [
  ...texts.map((content) => delta({ content })),
  delta({ tool_calls: [{ index: 0, id: "c", function: { name: "read", arguments: input.slice(0, 3) } }] }),
  delta({ tool_calls: [{ index: 0, function: { arguments: input.slice(3) } }] }),
  { ...delta({}, "tool_calls"), usage: { prompt_tokens: 3, completion_tokens: 5 } },
]

const messages = (texts, input) => [
  { type: "message_start", message: { usage: { input_tokens: 3 } } },
  { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
  ...texts.map((text) => ({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } })),
  { type: "content_block_stop", index: 0 },
  { type: "content_block_start", index: 1, content_block: { type: "tool_use", id: "c", name: "read", input: {} } },
  { type: "content_block_delta", index: 1, delta: { type: "input_json_delta", partial_json: input } },
  { type: "content_block_stop", index: 1 },
  { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 5 } },
]

const responses = (texts, input) => {
  const said = { type: "message", id: "m", content: [{ type: "output_text", text: texts.join("") }] }
  const call = { type: "function_call", id: "f", call_id: "c", name: "read", arguments: input }
  return [
    { type: "response.output_item.added", output_index: 0, item: { ...said, content: [] } },
    ...texts.map((delta) => ({ type: "response.output_text.delta", output_index: 0, item_id: "m", delta })),
    { type: "response.output_item.done", output_index: 0, item: said },
    { type: "response.output_item.done", output_index: 1, item: call },
    { type: "response.completed", response: { status: "completed", output: [said, call], usage: { input_tokens: 3 } } },
  ]
}

const encode = (frames, newline = "\n") =>
  Buffer.from(frames.map((frame) => `data: ${JSON.stringify(frame)}${newline}${newline}`).join(""))

const split = (bytes, sizes) => {
  const chunks = []
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length) {
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]))
  }
  return chunks
}

/** A socket would join the chunks as it pleased, so they come from a stand-in for `fetch`. */
const receive = Effect.fnUntraced(function* (protocol, chunks) {
  const start = (body) => {
    for (const chunk of chunks) body.enqueue(chunk)
    body.close()
  }
  vi.stubGlobal("fetch", async () => new Response(new ReadableStream({ start })))
  const events = []
  const fault = yield* protocol({ modelID: "m", baseURL: "http://model.invalid" })
    .stream(ask())
    .pipe(
      Stream.runForEach((event) => Effect.sync(() => events.push(event))),
      Effect.match({ onSuccess: () => undefined, onFailure: (fault) => fault }),
    )
  const text = events.flatMap((event) => (event.type === "text" ? [event.text] : [])).join("")
  return { text, others: events.filter(({ type }) => type !== "text"), fault }
})

afterEach(() => vi.unstubAllGlobals())

const texts = listOf(textOf([...awkward, "data: ", "[DONE]"], 6, 1), 4, 1)
const input = '{"path":"é😀"}'

/** Puts `junk` in place of the value that `steps` lead to. */
const corrupt = (value, [step, ...rest], junk) => {
  const keys = typeof value === "object" && value !== null ? Object.keys(value) : []
  if (step === undefined || keys.length === 0) return junk
  const key = keys[step % keys.length]
  return Object.assign(structuredClone(value), { [key]: corrupt(value[key], rest, junk) })
}

describe.each([
  ["chat completions", chatCompletions, chat],
  ["Messages", anthropicMessages, messages],
  ["Responses", openAIResponses, responses],
])("%s", (_, protocol, framesOf) => {
  const network = { sizes: listOf(integer(1, 90), 5, 1), newline: oneOf("\n", "\r\n", "\r") }
  property("any split of the bytes gives the same reply", { texts, ...network }, ({ texts, sizes, newline }) =>
    Effect.gen(function* () {
      const whole = yield* receive(protocol, [encode(framesOf(texts, input))])
      expect(whole).toMatchObject({ text: texts.join(""), fault: undefined })
      expect(whole.others.find(({ type }) => type === "tool-call")).toMatchObject({ name: "read", arguments: input })
      expect(yield* receive(protocol, split(encode(framesOf(texts, input), newline), sizes))).toEqual(whole)
    }),
  )

  property("a cut before the last frame is whole is a fault", { texts, lost: integer(1, 1500) }, ({ texts, lost }) =>
    Effect.gen(function* () {
      const bytes = encode(framesOf(texts, input))
      const { text, others, fault } = yield* receive(protocol, [bytes.subarray(0, -2 - lost)])
      expect(fault?.transport).toBe("truncated")
      expect(others.map(({ type }) => type)).not.toContain("finish")
      expect(texts.join("").slice(0, text.length)).toBe(text)
    }),
  )

  const damage = { steps: listOf(integer(0, 20), 7, 1), junk: jsonOf(2), noise: textOf([...awkward, "data:"]) }
  property("garbage ends in one finish or one fault, never a defect", damage, ({ steps, junk, noise }) =>
    Effect.gen(function* () {
      const frames = corrupt(framesOf(["a"], input), steps, junk)
      for (const body of [encode(frames), Buffer.from(noise), Buffer.from(JSON.stringify(junk))]) {
        const { others, fault } = yield* receive(protocol, [body])
        expect(others.filter(({ type }) => type === "finish")).toHaveLength(fault ? 0 : 1)
        for (const count of Object.values(others.at(-1)?.tokens ?? {}).filter((n) => typeof n === "number")) {
          expect(count).toBeGreaterThanOrEqual(0)
        }
      }
    }),
  )
})
