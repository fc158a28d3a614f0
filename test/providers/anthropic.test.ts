import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { fakeAnthropic, says, sends, sign, streamed, thought, uses } from "./anthropic-wire.js"
import { user } from "./connect.js"

const own = (...content) => ({ role: "assistant", model: { providerID: "anthropic", modelID: "claude" }, content })
const foreign = (...content) => ({ role: "assistant", model: { providerID: "other", modelID: "claude" }, content })
const text = (text) => ({ type: "text", text })
const signed = (text, signature = sign(text)) => ({ type: "reasoning", text, metadata: { signature } })
const call = (callID, more = {}) => ({
  type: "tool",
  callID,
  name: "read",
  input: {},
  output: "done",
  isError: false,
  ...more,
})
const jpeg = Buffer.from(`\xff\xd8\xff${"\0".repeat(22)}\xff\xd9`, "latin1").toString("base64")
const tools = [{ name: "read", description: "Reads.", parameters: { type: "object" } }]
const budget = { body: { thinking: { type: "enabled", budget_tokens: 40_000 } } }
const shape = ({ messages }) => messages.map(({ content }) => content.map(({ type }) => type).join(" "))

const eventsOf = (frames) => Effect.flatMap(fakeAnthropic(sends(...frames)), (fake) => fake.events())
const sent = (request, options = {}) => Effect.flatMap(fakeAnthropic(undefined, options), (fake) => fake.sent(request))

describe("replies", () => {
  it.live("streams thinking, text and calls, and counts the cache apart", () =>
    Effect.gen(function* () {
      const redacted = [{ type: "redacted_thinking", data: "sealed" }]
      const blocks = [thought("hm"), redacted, says("Look."), uses("a", "read", '{"p"', ":1}"), uses("b", "list", "")]
      expect(yield* eventsOf(streamed(blocks, "tool_use"))).toEqual([
        { type: "reasoning", text: "hm" },
        { type: "part-end", kind: "reasoning", metadata: { signature: sign("hm") } },
        { type: "part-end", kind: "reasoning", metadata: { redactedData: "sealed" } },
        text("Look."),
        { type: "tool-call", callID: "a", name: "read", arguments: '{"p":1}' },
        { type: "tool-call", callID: "b", name: "list", arguments: "{}" },
        {
          type: "finish",
          reason: "tool-calls",
          tokens: { input: 10, output: 7, reasoning: 0, cache: { read: 200, write: 30 } },
        },
      ])
    }),
  )

  it.live.each([
    ["stop_sequence", "stop"],
    ["model_context_window_exceeded", "length"],
    ["pause_turn", "other"],
  ])("%s", ([stated, reason]) =>
    Effect.map(eventsOf(streamed([says("a")], stated)), (events) => expect(events.at(-1).reason).toBe(reason)),
  )

  it.live("a call cut off before its arguments does not pass for one with none", () =>
    Effect.map(eventsOf(streamed([uses("a", "read")], "max_tokens")), (events) =>
      expect(events).toMatchObject([{ arguments: "" }, { reason: "length" }]),
    ),
  )

  const begun = streamed([says("a")]).slice(0, -2)
  const overloaded = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } }
  it.live.each([
    ["a refusal", streamed([says("a")], "refusal"), { body: { error: { code: "content_filter" } } }],
    ["an error frame", [...begun, overloaded], { stage: "stream", body: overloaded }],
    ["an early end", begun, { transport: "truncated" }],
    ["an end with no reason", [...begun, { type: "message_stop" }], { transport: "truncated" }],
  ])("fails on %s", ([, frames, facts]) =>
    Effect.map(Effect.flip(eventsOf(frames)), (fault) => expect(fault).toMatchObject(facts)),
  )

  it.live("takes a reply that is not streamed", () =>
    Effect.gen(function* () {
      const content = [text("a"), { type: "tool_use", id: "t", name: "read", input: { p: 1 } }]
      const fake = yield* fakeAnthropic((response) =>
        response.end(JSON.stringify({ content, stop_reason: "tool_use" })),
      )
      expect(yield* fake.events()).toMatchObject([text("a"), { arguments: '{"p":1}' }, { reason: "tool-calls" }])
    }),
  )
})

describe("requests", () => {
  it.live("sends its own thinking back, and marks four breakpoints", () =>
    Effect.gen(function* () {
      const redacted = { type: "reasoning", text: "", metadata: { redactedData: "sealed" } }
      const messages = [user("go"), own(signed("hm"), redacted, call("a")), own(call("b"))]
      const body = yield* sent({ system: "Be brief.", messages, tools, temperature: 0.2 }, budget)
      expect(shape(body)).toEqual([
        "text",
        "thinking redacted_thinking tool_use",
        "tool_result",
        "tool_use",
        "tool_result",
      ])
      expect(body).toMatchObject({ ...budget.body, max_tokens: 72_000 })
      const marked = [body.tools, body.system, ...body.messages.map(({ content }) => content)]
      expect(marked.map((blocks) => "cache_control" in blocks.at(-1))).toEqual([
        true,
        true,
        false,
        false,
        true,
        false,
        true,
      ])
    }),
  )

  it.live("mends another model's history, and finishes its tool loop without thinking", () =>
    Effect.gen(function* () {
      const messages = [
        foreign(text("Hello.")),
        user(" "),
        user("go"),
        foreign(signed("only thought")),
        foreign(text("First.")),
        foreign(signed("hm"), call("functions.read:0", { output: "", isError: true }), text("after"), text("\n")),
        user("and"),
        foreign(call("functions.read:0"), call("x", { name: "no such.tool" })),
        foreign(call("x")),
      ]
      const body = yield* sent({ messages, temperature: 1.5, topP: 0.5 }, budget)
      expect(shape(body).slice(2, 5)).toEqual(["text text", "text text tool_use", "tool_result text"])
      expect(body.thinking).toBeUndefined()
      expect(body.tool_choice).toEqual({ type: "none" })
      const longer = yield* sent({ messages: [...messages, foreign(text("Done.")), user("next")] }, budget)
      expect(longer.thinking).toEqual(budget.body.thinking)
      expect(longer.messages[7]).toEqual(body.messages[7])
    }),
  )

  it.live("drops thinking whose signature is refused, and does not offer it again", () =>
    Effect.gen(function* () {
      const fake = yield* fakeAnthropic()
      const messages = [user("go"), own(signed("hm", "stale"), call("a"))]
      yield* fake.events({ messages, tools })
      yield* fake.events({ messages: [...messages, own(signed("new"), call("b"))], tools })
      expect(fake.requests.map(({ raw }) => shape(raw).filter((turn) => turn.endsWith("tool_use")))).toEqual([
        ["thinking tool_use"],
        ["tool_use"],
        ["tool_use", "thinking tool_use"],
      ])
    }),
  )

  it.live("sends images by their real type and PDFs, in results too, and notes what it cannot", () =>
    Effect.gen(function* () {
      const file = (mime, data) => ({ mime, url: `data:${mime};base64,${data}` })
      const files = [file("image/png", jpeg), file("application/pdf", "JVBERi0="), file("image/png", "AAAA")]
      const prompt = { role: "user", content: files.map((each) => ({ type: "file", ...each })) }
      const body = yield* sent({ messages: [prompt, own(call("a", { output: "", attachments: files }))], tools })
      const blocks = [
        { type: "image", source: { media_type: "image/jpeg", data: jpeg } },
        { type: "document", source: { media_type: "application/pdf", data: "JVBERi0=" } },
        { type: "text" },
      ]
      expect(body.messages[0].content).toMatchObject(blocks)
      expect(body.messages[2].content[0].content).toMatchObject(blocks)
    }),
  )

  it.live.each([
    ["claude-sonnet-4-5-20250929", 1],
    ["claude-opus-4-7", undefined],
    ["claude-sonnet-5-5", undefined],
  ])("%s gets the sampling that it takes", ([modelID, temperature]) =>
    Effect.map(sent({ temperature: 1.5, topP: 0.5 }, { modelID }), (body) =>
      expect(body.temperature).toBe(temperature),
    ),
  )
})
