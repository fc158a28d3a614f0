import { expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { Engine, Sessions, Tool } from "keelson/engine"
import { anthropicMessages, chatCompletions, openAIResponses } from "keelson/providers"
import { call, FakeProvider, say, think } from "keelson/testing"
import * as Anthropic from "./anthropic-wire.js"
import * as Chat from "./chat-wire.js"
import * as Responses from "./responses-wire.js"

const echo = Tool.make({
  name: "echo",
  description: "Echoes.",
  input: Schema.Struct({ text: Schema.String }),
  run: ({ text }) => Effect.succeed(text),
})

const inTurn = (...replies) => {
  let next = 0
  return (response) => replies[next++ % replies.length](response)
}

it.live("one session goes from chat to Anthropic to Responses and back, with calls and reasoning", () =>
  Effect.gen(function* () {
    const chatCall = { index: 0, id: "functions.echo:0", function: { name: "echo", arguments: '{"text":"chat"}' } }
    const chat = yield* Chat.fakeOpenAI(
      inTurn(
        Chat.sends(Chat.delta({ reasoning: "chat-thought", tool_calls: [chatCall] }), ...Chat.ending("tool_calls")),
        Chat.sends(Chat.delta({ content: "Chat is done." }), ...Chat.ending()),
      ),
      { providerID: "chat" },
    )
    const use = Anthropic.uses(`toolu_${"a".repeat(50)}`, "echo", '{"text":"claude"}')
    const claude = yield* Anthropic.fakeAnthropic(
      inTurn(
        Anthropic.sends(...Anthropic.streamed([Anthropic.thought("claude-thought"), use], "tool_use")),
        Anthropic.sends(...Anthropic.streamed([Anthropic.says("Claude is done.")])),
      ),
      {
        body: { thinking: { type: "enabled", budget_tokens: 2000 } },
        prices: { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 },
      },
    )
    const items = [
      Responses.reasoning("rs_1", "gpt-thought"),
      Responses.functionCall("call_1", "echo", { text: "gpt" }),
    ]
    const gpt = yield* Responses.fakeResponses(
      inTurn(
        Responses.sends(...Responses.streamed(items)),
        Responses.sends(...Responses.streamed([Responses.message("GPT is done.")])),
      ),
    )

    const { messages } = yield* Effect.gen(function* () {
      const sessions = yield* Sessions
      const { id } = yield* sessions.create({ directory: "/project" })
      for (const { model } of [chat, claude, gpt, chat]) {
        const { providerID, modelID } = model
        const { messageID } = yield* sessions.promptAsync(id, { text: "go", model: { providerID, modelID } })
        yield* sessions.settled(id, messageID)
      }
      return yield* sessions.messages(id)
    }).pipe(Effect.provide(Engine.layer({ models: [chat.model, claude.model, gpt.model], tools: [echo] })))

    const replies = messages.map(({ info }) => info).filter(({ role }) => role === "assistant")
    expect(replies.map(({ error }) => error)).toEqual(Array.from({ length: 8 }))
    expect(replies[2].cost).toBeCloseTo((10 * 3 + 7 * 15 + 200 * 0.3 + 30 * 3.75) / 1e6, 9)
    const thoughts = ({ requests }) => JSON.stringify(requests.at(-1).raw).match(/(?<=")\w+-thought/g)
    expect([chat, claude, gpt].map(thoughts)).toEqual([null, ["claude-thought"], ["gpt-thought"]])
    const results = chat.requests.at(-1).raw.messages.filter(({ role }) => role === "tool")
    expect(results.map(({ content }) => content)).toEqual(["chat", "claude", "gpt", "chat"])
    expect(new Set(results.map((result) => result.tool_call_id)).size).toBe(4)
  }),
)

it.live("one session goes twice round every vendor, and none refuses a request", () =>
  Effect.gen(function* () {
    const turn = [
      [think("hm"), call("echo", { text: "a" }), call("echo", { text: "b" })],
      [think("so"), say("Done.")],
    ]
    const vendors = yield* Effect.forEach(
      [
        ["openai", "gpt-6-sol", openAIResponses],
        ["google", "gemini-3-pro", chatCompletions],
        ["deepseek", "deepseek-v4-pro", chatCompletions],
        ["anthropic", "claude-sonnet-5-5", anthropicMessages],
        ["mistral", "devstral-latest", chatCompletions],
        ["groq", "openai/gpt-oss-120b", chatCompletions],
        ["openrouter", "anthropic/claude-sonnet-5.5", chatCompletions],
      ],
      ([vendor, modelID, protocol]) =>
        Effect.map(FakeProvider.make([...turn, ...turn], { vendor }), ({ baseURL, refusals }) => ({
          refusals,
          model: protocol({ providerID: vendor, modelID, baseURL }),
        })),
    )
    yield* Effect.gen(function* () {
      const sessions = yield* Sessions
      const { id } = yield* sessions.create({ directory: "/project" })
      for (const { model } of [...vendors, ...vendors]) {
        yield* sessions.prompt(id, { text: "go", model: { providerID: model.providerID, modelID: model.modelID } })
      }
    }).pipe(Effect.provide(Engine.layer({ models: vendors.map(({ model }) => model), tools: [echo] })))
    expect(vendors.flatMap(({ refusals }) => refusals)).toEqual([])
  }),
)
