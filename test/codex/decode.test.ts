import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { Effect, Stream } from "effect"
import { decodeCodexEvents, decodeCodexLine, toRunEvent } from "keelson/codex"
import { expect, it } from "vitest"

const recording = (name) => readFileSync(new URL(`fixtures/${name}.jsonl`, import.meta.url), "utf8")
const decodeChunks = (chunks) => Effect.runSync(Stream.runCollect(decodeCodexEvents(Stream.fromIterable(chunks))))
const decode = (text) => decodeChunks([Buffer.from(text)])
const completed = (item) => JSON.stringify({ type: "item.completed", item: { id: "item_0", ...item } })

it.each(["command", "todo-list", "errors-then-success", "file-change", "400"])("types each line of %s", (name) => {
  const lines = recording(name).trimEnd().split("\n")
  expect(decode(recording(name))).toEqual(lines.map((raw) => ({ ...JSON.parse(raw), raw })))
})

it("reads bytes split anywhere, with a BOM, CRLF and no last newline", () => {
  const lines = [completed({ type: "agent_message", text: "不要停 🛑\u2028" }), '{"type":"turn.started"}']
  const bytes = Buffer.from(`\uFEFF${lines.join("\r\n")}`)
  for (let at = 0; at <= bytes.length; at++) {
    expect(decodeChunks([bytes.subarray(0, at), bytes.subarray(at)]).map(({ raw }) => raw)).toEqual(lines)
  }
})

it("reads a line of many megabytes", () => {
  const text = "x".repeat(20_000_000)
  const bytes = Buffer.from(completed({ type: "agent_message", text }))
  const chunks = Array.from({ length: 400 }, (_, index) => bytes.subarray(index * 65536, (index + 1) * 65536))
  expect(decodeChunks(chunks).map(({ item }) => item.text === text)).toEqual([true])
})

it("keeps only the start of an endless line, and reads on after it", () => {
  const chunks = Array.from({ length: 70 }, () => Buffer.alloc(2 ** 20, "x"))
  const events = decodeChunks([...chunks, Buffer.from('\n{"type":"turn.started"}\n')])
  expect(events.map(({ type, raw }) => [type, raw.length])).toEqual([
    ["unknown", 1000],
    ["turn.started", 23],
  ])
})

it("skips lines that are blank or not JSON", () => {
  expect(decode('\n  \nReading prompt\n{"type":"turn.sta\n{"type":"turn.started"}\n')).toHaveLength(1)
})

it.each([
  '{"type":"turn.paused"}',
  '{"type":"constructor"}',
  '{"type":"thread.started","thread_id":7}',
  '{"type":"turn.completed","usage":{"input_tokens":"1","output_tokens":1}}',
  completed({ type: "hologram" }),
  completed({ type: "agent_message" }),
  "null",
  "[1]",
])("keeps %s raw", (raw) => {
  expect(decodeCodexLine(raw)).toEqual({ type: "unknown", raw })
  expect(toRunEvent(decodeCodexLine(raw))).toEqual({ type: "other", raw })
})

it("accepts an older version's usage, and a newer one's fields", () => {
  const line = '{"type":"turn.completed","raw":1,"usage":{"input_tokens":3,"output_tokens":2,"more":1}}'
  expect(decodeCodexLine(line)).toEqual({
    type: "turn.completed",
    usage: { input_tokens: 3, output_tokens: 2 },
    raw: line,
  })
})

it.each([
  [
    { type: "web_search", query: "bun" },
    { name: "web_search", status: "completed" },
  ],
  [{ type: "command_execution", command: "rm x", aggregated_output: "", status: "declined" }, { status: "failed" }],
  [
    {
      type: "mcp_tool_call",
      server: "db",
      tool: "get",
      arguments: { n: 1 },
      result: { content: [{ type: "text", text: "one" }] },
      error: null,
      status: "completed",
    },
    { name: "db_get", input: { n: 1 }, output: "one" },
  ],
  [
    {
      type: "collab_tool_call",
      tool: "wait",
      sender_thread_id: "a",
      receiver_thread_ids: ["b"],
      prompt: null,
      agents_states: { b: { status: "completed", message: "ok" } },
      status: "completed",
    },
    { name: "wait", output: "b: ok" },
  ],
])("reads $type as a tool", (item, expected) => {
  expect(toRunEvent(decodeCodexLine(completed(item)))).toMatchObject({ type: "tool", ...expected })
})

it("takes only turn.failed for a failure", () => {
  const types = (name) => decode(recording(name)).map((event) => toRunEvent(event).type)
  expect(types("errors-then-success")).not.toContain("failed")
  expect(types("400")).toEqual(["started", "other", "other", "failed"])
})

it("prints one JSON line an event from the command", { timeout: 60_000 }, () => {
  const input = `not JSON\n${recording("command")}`
  const run = (...flags) =>
    execFileSync(process.execPath, ["packages/cli/src/main.ts", "codex", "decode", ...flags], {
      input,
      encoding: "utf8",
    })
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line))
  expect(run()).toEqual(decode(input))
  expect(run("--neutral")).toMatchObject([
    { type: "started" },
    { type: "other" },
    { type: "tool", name: "bash", status: "running" },
    { type: "tool", status: "completed", output: "hi\n", exitCode: 0 },
    { type: "message", text: "Done." },
    { type: "done", tokens: { input: 20, cacheRead: 4, cacheWrite: 0, output: 10, reasoning: 2 } },
  ])
})
