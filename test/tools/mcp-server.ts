/** A small MCP server. Run as a program it speaks stdio; `serveHttp` speaks streamable HTTP. */
import { createInterface } from "node:readline"

export const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
const text = (value) => ({ content: [{ type: "text", text: String(value) }] })

const makeServer = (version, notify) => {
  const state = { hanging: 0, cancelled: 0 }
  const tools = {
    echo: (input) => text(input.text),
    env: ({ name }) => text(process.env[name]),
    pid: () => text(process.pid),
    fail: () => ({ ...text("No such row"), isError: true }),
    hang: () => {
      state.hanging++
    },
    state: () => ({ content: [], structuredContent: state }),
    mixed: () => ({
      content: [
        { type: "image", mimeType: "image/jpeg", data: png },
        { type: "resource", resource: { uri: "note://a", text: "A note" } },
        { type: "resource_link", uri: "note://b", name: "b" },
      ],
    }),
    grow: () => text((tools["grown"] = () => text("new")).name),
    "a.b": () => text("dot"),
    "a/b": () => text("slash"),
    ["long".repeat(20)]: () => text("long"),
  }
  const methods = {
    initialize: () => ({
      protocolVersion: version,
      capabilities: { tools: { listChanged: true } },
      serverInfo: { name: "small", version: "1" },
    }),
    "tools/list": (params) => {
      const [names, from] = [Object.keys(tools), Number(params?.cursor ?? 0)]
      const page = names.slice(from, from + 4).map((name) => ({ name, inputSchema: { type: "object" } }))
      return { tools: page, nextCursor: from + 4 < names.length ? String(from + 4) : undefined }
    },
    "tools/call": (params) => tools[params.name](params.arguments),
    "notifications/cancelled": () => {
      state.cancelled++
    },
  }
  return {
    answer: ({ id, method, params }) => {
      const result = methods[method]?.(params)
      return result && JSON.stringify({ jsonrpc: "2.0", id, result })
    },
    add: (name) => {
      tools[name] = () => text(name)
      notify(JSON.stringify({ jsonrpc: "2.0", method: "notifications/tools/list_changed" }))
    },
  }
}

export const serveHttp = () => {
  const listening = Promise.withResolvers<ReadableStreamDefaultController>()
  const { answer, add } = makeServer("2025-06-18", (line) =>
    listening.promise.then((out) => out.enqueue(`data: ${line}\n\n`)),
  )
  const headers = { "content-type": "text/event-stream", "mcp-session-id": "one" }
  const events = (start) =>
    new Response(new ReadableStream({ start: (out) => (out.enqueue(":\n\n"), start(out)) }), { headers })
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: async (request) => {
      if (request.headers.get("authorization") !== "Bearer right") return new Response(null, { status: 401 })
      const message = request.method === "POST" ? await request.json() : {}
      const session = ["mcp-session-id", "mcp-protocol-version"].map((name) => request.headers.get(name)).join()
      if (message.method !== "initialize" && session !== "one,2025-06-18") return new Response(null, { status: 400 })
      if (request.method === "GET") return events(listening.resolve)
      const reply = answer(message)
      if (message.id === undefined) return new Response(null, { status: 202 })
      return reply ? new Response(`data: ${reply}\n\n`, { headers }) : events(() => {})
    },
  })
  return { url: server.url.href, add, stop: () => server.stop(true) }
}

if (import.meta.main) {
  const { answer, add } = makeServer("2024-11-05", console.log)
  process.on("SIGUSR2", () => add("later"))
  console.log("A banner that is not JSON")
  for await (const line of createInterface({ input: process.stdin })) console.log(answer(JSON.parse(line)) ?? "")
}
