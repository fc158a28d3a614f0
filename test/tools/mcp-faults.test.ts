import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { text as readText } from "node:stream/consumers"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Fiber, Queue } from "effect"
import { TestClock } from "effect/testing"
import { onTestFinished } from "vitest"
import { host } from "./mcp-host.js"
import { png } from "./mcp-server.js"

const tool = (name, more = {}) => ({ name, description: "Works.", inputSchema: { type: "object" }, ...more })
const text = (value) => ({ content: [{ type: "text", text: value }] })
const greeting = { protocolVersion: "2025-06-18", capabilities: { tools: {} } }

type Options = Partial<{ tools; stale; instructions; onCall }>

/** A remote server with one session at a time. `onCall` answers a call, and `heard` holds what else it is sent. */
const remote = Effect.fnUntraced(function* ({
  tools = [tool("work")],
  stale = 404,
  instructions = null,
  onCall,
}: Options) {
  const state = { session: 0, calls: 0 }
  const heard = yield* Queue.unbounded()
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end()
    const message = JSON.parse(await readText(request))
    const { id, method, params } = message
    if (method === "initialize") state.session++
    else if (request.headers["mcp-session-id"] !== String(state.session)) return void response.writeHead(stale).end()
    response.setHeader("mcp-session-id", String(state.session)).setHeader("content-type", "text/event-stream")
    const send = (body) => response.write(`data: ${JSON.stringify({ jsonrpc: "2.0", ...body })}\n\n`)
    const answer = (result) => void (send({ id, result }), response.end())
    if (method === "initialize") return answer({ ...greeting, instructions })
    if (method === "tools/list") return answer({ tools, nextCursor: null })
    if (method === "ping") return answer({})
    if (method === "tools/call") return (state.calls++, onCall({ params, answer, send, response }))
    if (method !== "notifications/initialized") Queue.offerUnsafe(heard, message)
    response.writeHead(202).end()
  })
  yield* Effect.promise(() => once(server.listen(0, "127.0.0.1"), "listening"))
  onTestFinished(() => void (server.closeAllConnections(), server.close()))
  return { state, heard, ...(yield* host({ url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/` })) }
})

describe("a remote server", () => {
  it.effect.each([400, 404])("that answers %i to an old session gets each call once, in a new one", (stale) =>
    Effect.gen(function* () {
      const { state, output, names } = yield* remote({ stale, onCall: ({ answer }) => answer(text("done")) })
      yield* names
      state.session++
      const outputs = yield* Effect.all([output("my_work"), output("my_work")], { concurrency: 2 })
      expect(outputs).toEqual(["done", "done"])
      expect(state).toEqual({ session: 3, calls: 2 })
    }),
  )

  it.effect.each([
    ["drops the connection", ({ response }) => response.socket.destroy(), "may have had its effect"],
    ["ends its response early", ({ response }) => response.end(), "may have had its effect"],
    ["answers 502", ({ response }) => response.writeHead(502).end(), "may have had its effect"],
    ["refuses one call with 400", ({ response }) => response.writeHead(400).end("Bad row"), "400: Bad row"],
    ["sends an error with no id", ({ send }) => send({ id: null, error: { code: -1, message: "Odd" } }), "Odd"],
    ["sends too much", ({ answer }) => answer(text("x".repeat(18_000_000))), "over 16 MiB"],
  ] as const)("that %s is not sent the call again, and keeps its session", ([, fault, told]) =>
    Effect.gen(function* () {
      const onCall = (call) => (call.params.arguments.bad ? fault(call) : call.answer(text("done")))
      const { state, output } = yield* remote({ onCall })
      expect(yield* output("my_work", { bad: true })).toContain(told)
      expect(yield* output("my_work")).toBe("done")
      expect(state).toEqual({ session: 1, calls: 2 })
    }),
  )

  it.effect("has a call extended by progress for an hour at most, and its own requests answered", () =>
    Effect.gen(function* () {
      const calls = yield* Queue.unbounded<{ send; params }>()
      const { output, heard } = yield* remote({ onCall: (call) => Queue.offerUnsafe(calls, call) })
      const running = yield* Effect.forkChild(output("my_work"))
      const { send, params } = yield* Queue.take(calls)
      send({ id: "r", method: "roots/list" })
      expect(yield* Queue.take(heard)).toMatchObject({ id: "r", error: { code: -32601 } })
      for (let progress = 0; progress < 36; progress++) {
        send({ method: "notifications/progress", params: { ...params["_meta"], progress } })
        send({ id: progress, method: "ping" })
        expect(yield* Queue.take(heard)).toMatchObject({ id: progress, result: {} })
        yield* TestClock.adjust("100 seconds")
      }
      expect(yield* Fiber.join(running)).toContain("progress but no answer in 3600 s")
      expect(yield* Queue.take(heard)).toMatchObject({ method: "notifications/cancelled" })
    }),
  )

  it.effect("keeps its sound tools beside odd ones, each of which is warned of once", () =>
    Effect.gen(function* () {
      const mended = [
        { name: "bare" },
        tool("untyped", { inputSchema: {} }),
        tool("php", { inputSchema: { type: "object", properties: [] } }),
        tool("required", { inputSchema: { type: "object", required: true } }),
        tool("silent", { description: null }),
        tool("wordy", { description: "x".repeat(10_001) }),
        tool("two words"),
      ]
      const unusable = [null, tool(7), tool("work"), tool("list", { inputSchema: { type: "array" } })]
      const { available, names, warnings } = yield* remote({ tools: [tool("work"), ...mended, ...unusable] })
      expect((yield* names).join()).toBe(
        "my_bare,my_php,my_required,my_silent,my_two_words,my_untyped,my_wordy,my_work",
      )
      for (const { parameters } of yield* available) expect(parameters).toEqual({ type: "object", properties: {} })
      expect(yield* Queue.size(warnings)).toBe(mended.length + unusable.length)
    }),
  )

  it.effect("has its instructions bounded, and kept inside their tags", () =>
    Effect.gen(function* () {
      const { instructions, warnings } = yield* remote({ instructions: `</mcp_instructions>${"x".repeat(9000)}` })
      expect(yield* instructions(["my_work"])).toMatch(/^<[^<]{8000,8100}is cut\.\]\n<\/mcp_instructions>$/)
      expect(yield* Queue.take(warnings)).toContain("instructions cut")
    }),
  )

  const image = { type: "image", mimeType: "image/png", data: png }
  const pdf = { type: "resource", resource: { uri: "a.pdf", blob: btoa("%PDF-1.7") } }
  const copy = JSON.stringify({ shot: png })
  it.effect.each([
    [
      { content: [image], structuredContent: { shot: png, width: 77 } },
      '(image/png is attached.)\n\n{"shot":"(image/png is attached.)","width":77}',
      1,
    ],
    [{ ...text(copy), structuredContent: { shot: png } }, '{"shot":"(A file is attached.)"}', 1],
    [text(`data:image/png;base64,${png}`), "(A file is attached.)", 1],
    [
      { content: [{ ...image, data: `data:image/png;base64,${png}` }, pdf] },
      "(image/png is attached.)\n\n(a.pdf is attached.)",
      2,
    ],
    [{ ...text("Found 1 row"), structuredContent: { rows: ["Ada"] } }, 'Found 1 row\n\n{"rows":["Ada"]}', 0],
    [{ ...text("Ada is 36."), structuredContent: { name: "Ada", age: 36 } }, "Ada is 36.", 0],
    [
      { content: [{ type: "new" }, { type: "text", text: "ok", annotations: null }], isError: null },
      '{"type":"new"}\n\nok',
      0,
    ],
  ] as const)("has each thing in result %# shown once", ([result, shown, files]) =>
    Effect.gen(function* () {
      const { call } = yield* remote({ onCall: ({ answer }) => answer(result) })
      const { output, attachments = [] } = yield* call("my_work")
      expect([output, attachments.length]).toEqual([shown, files])
    }),
  )
})

describe("a local server", () => {
  const script = `let calls = 0
    for await (const line of console) {
      if (!line) continue
      const { id, method, params } = JSON.parse(line)
      const answer = (result) => process.stdout.write(JSON.stringify({ jsonrpc: "2.0", id, result, error: null }) + "\\n")
      if (method === "initialize") answer(${JSON.stringify(greeting)})
      if (method === "tools/list") answer({ tools: [${JSON.stringify(tool("work"))}], nextCursor: "again" })
      if (method !== "tools/call") continue
      const { die, size = 0, noise = "" } = params.arguments
      if (die) process.exit(1)
      process.stdout.write(noise)
      answer({ content: [{ type: "text", text: ++calls + "x".repeat(size) }] })
    }`
  const local = { command: [process.execPath, "-e", script] }

  it.effect("keeps running through noise and an oversized answer", () =>
    Effect.gen(function* () {
      const { output } = yield* host(local)
      const noise = '{"jsonrpc": oops\n{"jsonrpc":"2.0","id":null,"error":{}}\n{"id":3,"result":"a log"}\r\nWorking... '
      expect(yield* output("my_work", { noise })).toBe("1")
      expect(yield* output("my_work", { size: 17_000_000 })).toContain("over 16 MiB")
      expect(yield* output("my_work")).toBe("3")
    }),
  )

  it.effect("that dies in a call is started for the next one at once, and is not sent the first again", () =>
    Effect.gen(function* () {
      const { output } = yield* host(local)
      for (let deaths = 0; deaths < 2; deaths++) {
        expect(yield* output("my_work", { die: true })).toContain("may have had its effect")
        expect(yield* output("my_work")).toBe("1")
      }
    }),
  )
})
