/** What llama.cpp and Ollama refuse, cut and read back, played by a fake in their own words. */
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { json } from "node:stream/consumers"
import { Effect, Schema, Stream } from "effect"
import { ProviderFault, RetryPolicy } from "keelson/engine"
import { open, tool } from "keelson/promise"
import { anthropicMessages, chatCompletions, openAIResponses } from "keelson/providers"
import { expect, onTestFinished, test } from "vitest"
import { delta, frames } from "./chat-wire.js"
import { ask, user } from "./connect.js"

/** `answer` gives a stream's text, or the JSON of a reply or an error. */
const serve = async (answer, loaded = () => ({})) => {
  const bodies = []
  const server = createServer(async (request, response) => {
    if (request.url === "/api/ps") return response.end(JSON.stringify(loaded()))
    bodies.push(await json(request))
    const reply = answer(bodies.at(-1))
    response.writeHead(reply.error?.code ?? 200).end(typeof reply === "string" ? reply : JSON.stringify(reply))
  })
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve))
  onTestFinished(() => server.close().closeAllConnections())
  return { bodies, options: { modelID: "m", baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1` } }
}
const raised = (words: string) => ({
  error: {
    code: 500,
    type: "server_error",
    message:
      `\n------------\nWhile executing CallExpression at line 9, column 42 in source:\n` +
      `...{%- if turn.asked %}{{ raise_exception('${words.slice(0, 30)}...\n${" ".repeat(43)}^\nError: Jinja Exception: ${words}`,
  },
})
const lookup = tool({ name: "lookup", description: "Looks.", input: Schema.Struct({}), run: () => "found" })
const calls = (...ids: Array<string>) => ({
  tool_calls: ids.map((id, index) => ({ index, id: id.repeat(32), function: { name: "lookup", arguments: "{}" } })),
})
const done = frames(delta({ content: "Done." }, "stop"))
const loop = async (model) => {
  await using keelson = await open({ model, tools: [lookup] })
  return (await keelson.prompt((await keelson.create()).id, "Go")).text
}
const events = (model, request = {}) => Effect.runPromise(Stream.runCollect(model.stream(ask(request))))

test("a template's complaint about roles is read past the excerpt of its source", () => {
  const words =
    "After the optional system message, conversation roles must alternate user and assistant roles except for tool calls and results."
  const { classify, mend } = RetryPolicy.defaults
  const failure = classify(new ProviderFault({ stage: "response", status: 500, body: raised(words) }), 0)
  expect(failure.message).toContain(words)
  const model = { providerID: "p", modelID: "m" }
  expect(mend({ failure, model, messages: [], tools: [], mends: [], tried: 0 })?.mend._tag).toBe("AlternateRoles")
})

test.each([
  ["m", 4],
  ["mistral-nemo", 3],
])("%s ends a tool loop under a template that wants single calls with short ids", async (modelID, requests) => {
  const { options, bodies } = await serve(({ messages }) => {
    const steps = messages.flatMap(({ tool_calls }) => (tool_calls ? [tool_calls] : []))
    if (steps.some((step) => step.length > 1)) return raised("This model only supports single tool-calls at once!")
    if (steps.flat().some(({ id }) => !/^[a-z\d]{9}$/i.test(id)))
      return raised("Tool call IDs should be alphanumeric strings with length 9!")
    return steps.length > 0 ? done : frames(delta(calls("a", "b"), "tool_calls"))
  })
  expect(await loop(chatCompletions({ ...options, modelID }))).toBe("Done.")
  expect(bodies).toHaveLength(requests)
  expect(bodies.at(-1).messages.filter(({ role }) => role === "tool")).toHaveLength(2)
})

test.each([
  ["Context size has been exceeded.", "response", 500, "Overloaded"],
  ["Context size has been exceeded.", "stream", 200, "Overloaded"],
  ["request (900 tokens) exceeds the available context size (256 tokens)", "response", 400, "ContextOverflow"],
] as const)("llama-server's %j in a %s", (message, stage, status, tag) => {
  const fault = new ProviderFault({ stage, status, headers: { server: "llama.cpp" }, body: { error: { message } } })
  expect(RetryPolicy.defaults.classify(fault, 0)._tag).toBe(tag)
})

test.each([
  [500, { server: "nginx" }, "Overloaded"],
  [500, { via: "1.1 Caddy" }, "Overloaded"],
  [500, {}, "ContextOverflow"],
  [400, { server: "nginx" }, "ContextOverflow"],
])("a full cache's words with status %i and the headers %j mean %s", (status, headers, tag) => {
  const body = { error: { message: "Context size has been exceeded." } }
  expect(RetryPolicy.defaults.classify(new ProviderFault({ stage: "response", status, headers, body }), 0)._tag).toBe(
    tag,
  )
})

const cacheFull = frames({ error: { code: 500, type: "server_error", message: "Context size has been exceeded." } })
test.each([
  ["frees up is only retried", 7, 8, false],
  ["stays full for a long history gets a summary", 8, 10, true],
  ["stays full for the summary too fails the run", Infinity, 17, undefined],
])("a shared cache that %s", async (_, failures, requests, summarised) => {
  let [left, seen] = [0, 0]
  const { options } = await serve(() => (seen++, left-- > 0 ? cacheFull : done))
  await using keelson = await open({ model: chatCompletions(options), retry: { base: 0, cap: 0 } })
  const { id } = await keelson.create()
  for (const text of ["one", "two", "three"]) await keelson.prompt(id, text)
  ;[left, seen] = [failures, 0]
  const outcome = JSON.stringify(await keelson.prompt(id, "four"))
  expect(outcome).toContain(summarised === undefined ? "Context size" : "Done.")
  expect(seen).toBe(requests)
  if (summarised !== undefined)
    expect(JSON.stringify(await keelson.messages(id)).includes('"compaction"')).toBe(summarised)
})

test.each([
  [{ limit: { output: 50 } }, 50, "length"],
  [{ limit: { output: 50 } }, 49, "stop"],
  [{ body: { max_output_tokens: 20 } }, 20, "length"],
  [{ limit: { context: 100 } }, 90, "length"],
])("a completed response under %j with %i tokens ends for %s", async (settings, output_tokens, reason) => {
  const output = [{ type: "message", content: [{ text: "Going on" }] }]
  const { options } = await serve(() => ({ status: "completed", output, usage: { input_tokens: 10, output_tokens } }))
  expect((await events(openAIResponses({ ...options, ...settings }))).at(-1).reason).toBe(reason)
})

const thought = "I need the tool."
const responseWith = (reasoning) => ({
  output: [
    { type: "reasoning", id: "rs_1", ...reasoning },
    { type: "function_call", call_id: "c", name: "lookup", arguments: "{}" },
  ],
})
const responseDone = { output: [{ type: "message", content: [{ text: "Done." }] }] }
const message = (stop_reason, ...content) => ({ type: "message", stop_reason, content })
test.each([
  {
    server: "Ollama's chat",
    protocol: chatCompletions,
    first: frames({ ...delta({ reasoning: thought, ...calls("a") }, "tool_calls"), system_fingerprint: "fp_ollama" }),
    last: done,
    read: ({ messages }) => messages.find(({ tool_calls }) => tool_calls).reasoning,
  },
  {
    server: "llama.cpp's Responses",
    protocol: openAIResponses,
    first: responseWith({ summary: [], content: [{ text: thought }], encrypted_content: "" }),
    last: responseDone,
    read: ({ input }) => input[1].content[0].text,
  },
  {
    server: "Ollama's Responses",
    protocol: openAIResponses,
    first: responseWith({ summary: [{ text: thought }], encrypted_content: thought }),
    last: responseDone,
    read: ({ input }) => input[1].encrypted_content,
  },
  {
    server: "Messages with no signature",
    protocol: anthropicMessages,
    first: message("tool_use", { type: "thinking", thinking: thought }, { type: "tool_use", id: "c", name: "lookup" }),
    last: message("end_turn", { type: "text", text: "Done." }),
    read: ({ messages }) => messages[1].content[0].thinking,
  },
])("thinking goes back in a tool loop on $server", async ({ protocol, first, last, read }) => {
  const replies = [first, last]
  const { options, bodies } = await serve(() => replies.shift())
  expect(await loop(protocol(options))).toBe("Done.")
  expect(read(bodies[1])).toBe(thought)
})

test.each([
  ["tells its context", [{ name: "m:latest", context_length: 1000 }], 2],
  ["only counts its input", [], 3],
])("a history that Ollama would cut is an overflow when it %s", async (_, models, requests) => {
  const { options, bodies } = await serve(
    ({ messages }) => {
      const usage = { prompt_tokens: Math.min(messages.length, 2) * 400, completion_tokens: 1 }
      return frames({ ...delta({ content: "Done." }, "stop"), usage })
    },
    () => ({ models }),
  )
  const model = chatCompletions({ ...options, providerID: "ollama", limit: { context: 64_000 } })
  const messages = [1, 2, 3].map(() => user("word".repeat(400)))
  for (const count of [1, 2]) await events(model, { messages: messages.slice(0, count) })
  const failure = await Effect.runPromise(Effect.flip(Stream.runDrain(model.stream(ask({ messages })))))
  expect(failure._tag).toBe("ContextOverflow")
  expect(bodies).toHaveLength(requests)
})
