/** What one tenant sends, or leaves open, has a limit. */
import { Effect, Stream } from "effect"
import { open } from "keelson/promise"
import { expect, onTestFinished, test, vi } from "vitest"
import { expandsTooFar, takesTooLong } from "../../packages/engine/src/domain/schema-size.js"
import { jsonPieces, toBytes } from "../../packages/server/src/shared-bytes.js"
import { readListing } from "../../packages/tools/src/mcp/listing.js"
import { echo } from "./harness.js"

const start = async (limits, authorize = ({ headers }): unknown => ({ tenant: headers.get("x-tenant") })) => {
  const keelson = await open({ model: echo, limits })
  onTestFinished(keelson.close)
  const handle = keelson.handler({ authorize: authorize as never })
  const ask = (path: string, body?: unknown, tenant = "a") =>
    handle(
      new Request(`http://shop.example${path}`, {
        headers: { "x-tenant": tenant },
        ...(body ? { method: "POST", body: JSON.stringify(body) } : {}),
      }),
    )
  return { keelson, ask }
}
const chat = (metadata?: unknown) => ({
  id: "c",
  messages: [{ id: "m", role: "user", parts: [{ type: "text", text: "hi" }], metadata }],
})

const doubling = (levels: number) => {
  const ref = (n: number) => ({ $ref: `#/$defs/d${n}` })
  const level = (n: number) => (n === levels - 1 ? { type: "string" } : { anyOf: [ref(n + 1), ref(n + 1)] })
  return { $defs: Object.fromEntries(Array.from({ length: levels }, (_, n) => [`d${n}`, level(n)])), ...ref(0) }
}

test("a schema whose references double is refused in a prompt, and left out of an MCP server's list", async () => {
  const { keelson } = await start({})
  const { id } = await keelson.create()
  const asked = keelson.promptAsync(id, { text: "x", format: { type: "json_schema", schema: doubling(22) } })
  await expect(asked).rejects.toThrow(/format.schema.*over 100000 values/)
  const listed = readListing([
    { name: "big", inputSchema: doubling(22) },
    { name: "small", inputSchema: doubling(5) },
  ])
  expect(listed.descriptors.map(({ name }) => name)).toEqual(["small"])
  expect(expandsTooFar({ properties: { left: { $ref: "#" }, right: { $ref: "#" } } })).toBe(false)
})

test("a recursive schema may not double its work at each level of a value, or go round", () => {
  const self = { $ref: "#" }
  const nested = (wrap: (inner: unknown) => unknown) => Array.from({ length: 30 }).reduce(wrap, 1)
  const list = { type: "array", items: self }
  const tagged = (kind: string) => ({ properties: { kind: { const: kind }, of: self }, required: ["kind"] })
  expect(
    takesTooLong(
      { anyOf: [list, list] },
      nested((inner) => [inner]),
    ),
  ).toBe(true)
  expect(takesTooLong({ anyOf: [self, { type: "string" }] }, 1)).toBe(true)
  expect(
    takesTooLong(
      { anyOf: [tagged("a"), tagged("b")] },
      nested((of) => ({ kind: "a", of })),
    ),
  ).toBe(false)
})

test("too many values get 413, also in an import, and commas in a text do not count", async () => {
  const { ask } = await start({ jsonValues: 100 }, () => ({ admin: true }))
  const many = Array.from({ length: 101 }, () => 0)
  const bodies = [
    ["/chat", chat(many)],
    ["/session", { many }],
    ["/session/import", { messages: many }],
    ["/session/import", { messages: [{ many }] }],
  ] as const
  for (const [path, body] of bodies) expect((await ask(path, body)).status).toBe(413)
  expect((await ask("/session", { title: many.join() })).status).toBe(200)
})

test("a tenant with its limit of streams gets 429 until one closes, and others do not", async () => {
  const { keelson, ask } = await start({ tenantStreams: 2 })
  const [first] = [await ask("/event"), await ask("/chat/c/live")]
  for (const path of ["/event", "/global/event", "/chat/c/live", "/chat/c/stream"])
    expect((await ask(path)).status).toBe(429)
  expect((await ask("/chat", chat())).status).toBe(429)
  expect(await keelson.list()).toEqual([])
  expect((await ask("/event", undefined, "b")).status).toBe(200)
  await first.body?.cancel()
  await vi.waitFor(async () => expect((await ask("/event")).status).toBe(200))
})

test("streams share the bytes of a long text", () => {
  const text = '語"\n'.repeat(20_000)
  const [one, other] = [jsonPieces({ text, n: 1 }), jsonPieces([text])]
  expect((one[1] as Uint8Array).buffer).toBe((other[1] as Uint8Array).buffer)
  expect(Buffer.concat(one.map((piece) => Buffer.from(piece))).toString()).toBe(JSON.stringify({ text, n: 1 }))
})

test("a stream writes out only the slice that its reader takes, and loses nothing between slices", async () => {
  const line = (index) => `${"語".repeat(1000)}${index}\n`
  let written = 0
  function* lines() {
    for (written = 0; written < 1000;) yield line(written++)
  }
  await Effect.runPromise(Stream.runHead(toBytes(Stream.succeed(lines()))))
  expect(written).toBeLessThan(100)
  const slices = await Effect.runPromise(Stream.runCollect(toBytes(Stream.succeed(lines()))))
  expect(Buffer.concat(slices).toString()).toBe(Array.from({ length: 1000 }, (_, index) => line(index)).join(""))
})

test("an authorize that hangs gets 500", async () => {
  const { ask } = await start({ hookMs: 1 }, () => new Promise(() => {}))
  expect((await ask("/session")).status).toBe(500)
})
