import { expect, it } from "@effect/vitest"
import { Effect, Queue, Schema } from "effect"
import { call, FakeProvider, manual, manualTool, respond, say, TestSession } from "keelson/testing"

const post = (provider, path, body) => {
  const headers = { "anthropic-version": "2023-06-01" }
  return fetch(provider.baseURL + path, { method: "POST", headers, body: JSON.stringify(body) })
}

it.effect("a tool and a reply wait for the test", () =>
  Effect.gen(function* () {
    const handed = yield* Queue.unbounded()
    const take = (each) => Queue.offer(handed, each)
    const pay = manualTool({ name: "pay", description: "Pays.", input: Schema.Struct({ cents: Schema.Int }) }, take)
    const { session, model } = yield* TestSession.make([call("pay", { cents: 5 }), manual(take)], { tools: [pay] })
    const accepted = yield* session.promptAsync("go")
    const run = yield* Queue.take(handed)
    expect(run.input).toEqual({ cents: 5 })
    yield* run.finish("paid")
    const reply = yield* Queue.take(handed)
    expect(model.requests[1].last).toBe("paid")
    yield* reply.end({ type: "text", text: "done" }, { type: "finish", reason: "stop" })
    yield* session.settled(accepted)
    expect((yield* session.transcript).at(-1)).toBe("assistant: done")
  }),
)

it("otherwise answers once the steps are used", async () => {
  const otherwise = ({ rawText }) => respond((response) => response.end(rawText))
  await using provider = await FakeProvider.start({ steps: [say("first")], otherwise })
  const answer = async (input) => (await post(provider, "/responses", { input })).text()
  expect(await answer("a")).toContain("first")
  expect([await answer("b"), await answer("c")]).toEqual(['{"input":"b"}', '{"input":"c"}'])
})

it("a beat that cannot be played breaks the script", async () => {
  await expect(FakeProvider.start({ steps: [], otherwise: [say("a"), respond(() => {})] })).rejects.toThrow(
    "whole step",
  )
  const provider = await FakeProvider.start([manual(() => Effect.void)])
  expect((await post(provider, "/responses", {})).status).toBe(400)
  await expect(provider.close()).rejects.toThrow("got manual()")
})

const turn = (block) => ({ max_tokens: 9, messages: [{ role: "user", content: [block] }] })
it.each([
  ["openai", "/chat/completions", { top_k: 1 }, "top_k"],
  ["openai", "/chat/completions", { messages: [{ role: "user", content: "a", reasoning: "" }] }, "reasoning"],
  ["openai", "/chat/completions", { tools: [] }, "empty array"],
  ["openai", "/chat/completions", { stream_options: {} }, "stream_options"],
  ["openai", "/responses", { input: [] }, "input"],
  ["openai", "/responses", { input: [{ role: "user", content: [{ type: "output_text" }] }] }, "output_text"],
  [
    "openai",
    "/responses",
    { store: false, input: [{ type: "reasoning", id: "rs_1", summary: [] }, { id: "a" }] },
    "not found",
  ],
  ["anthropic", "/messages", turn({ type: "text", text: "a", id: 1 }), "'id'"],
  ["anthropic", "/messages", turn({ type: "tool_result", is_error: true }), "is_error"],
  ["anthropic", "/messages", { max_tokens: 9, thinking: { type: "enabled", budget_tokens: 5 } }, "1024"],
])("%s refuses a bad shape at %s (%#)", async (vendor, path, body, complaint) => {
  await using provider = await FakeProvider.start([], { vendor })
  expect((await post(provider, path, body)).status).toBe(400)
  expect(provider.refusals).toEqual([expect.stringContaining(complaint)])
  expect([provider.received.length, provider.requests.length]).toEqual([1, 0])
})
