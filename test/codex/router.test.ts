import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Effect, Layer, ManagedRuntime } from "effect"
import { RetryPolicy } from "keelson/engine"
import { makeGuard } from "keelson/server"
import { failWith, respond, say } from "keelson/testing"
import { expect, it, onTestFinished } from "vitest"
import { CodexRouter, type CodexRouterOptions } from "../../packages/codex/src/router/index.js"
import { edit, events, frame, reply, upstream } from "./router-upstream.js"

const start = async (url: string, options: Partial<CodexRouterOptions> = {}) => {
  const policy = RetryPolicy.layerWith({ base: 0, attempts: 3 })
  const runtime = ManagedRuntime.make(
    Layer.provide(CodexRouter.layer({ upstream: url, guard: makeGuard({}), ...options }), policy),
  )
  onTestFinished(() => runtime.dispose())
  const { baseURL } = await runtime.runPromise(Effect.service(CodexRouter))
  const post = (input: Array<object> = [], init: RequestInit = {}) =>
    fetch(`${baseURL}/responses`, {
      method: "POST",
      body: JSON.stringify({ input, tools: [{ type: "custom", name: "apply_patch" }] }),
      ...init,
    })
  return { baseURL, post }
}

const folder = (text = "one\n") => {
  const path = realpathSync(mkdtempSync(join(tmpdir(), "router-")))
  onTestFinished(() => rmSync(path, { recursive: true }))
  writeFileSync(join(path, "f"), text)
  return path
}

const cwd = (path: string) => ({
  role: "user",
  content: `<environment_context><cwd>${path}</cwd></environment_context>`,
})

/** Plays Codex's part for one call, with a new router for the second request. */
const roundTrip = async (call: object, input: Array<object>, { roots = [] as Array<string>, headers = {} } = {}) => {
  const model = await upstream(reply(call), say("done"))
  const text = await (await (await start(model.url, { roots })).post(input, { headers })).text()
  const { item } = JSON.parse(/^data: (.*output_item\.done.*)$/m.exec(text)![1]!)
  await (await start(model.url)).post([item, { type: `${item.type}_output`, call_id: item.call_id, output: "ok" }])
  const [restored, result] = model.body(1).input
  expect(restored).toEqual(call)
  expect(result.type).toBe("function_call_output")
  return { patch: item.input, output: result.output }
}

it("turns an edit into a whole-file patch, writes nothing, and restores the call after a restart", async () => {
  const base = folder("a\nb\nc\n")
  expect(await roundTrip(edit("f", "b", "$&"), [cwd(base)])).toEqual({
    patch: `*** Begin Patch\n*** Update File: ${base}/f\n@@\n a\n-b\n+$&\n c\n*** End Patch\n`,
    output: "ok",
  })
  expect(readFileSync(join(base, "f"), "utf8")).toBe("a\nb\nc\n")
})

it.each([
  ["aaa\n", edit("f", "aa", "b"), "more than once"],
  ["a\n", edit("f", "z", "b"), "not found"],
  ["a\n", edit("f", "", "b\n"), "already exists"],
  ["a\n", edit("g", "a", "b"), "does not exist"],
  ["a", edit("f", "a", "b"), "final newline"],
  ["a\r\n", edit("f", "a", "b\nc"), "line endings"],
  ["a\n", edit("g\n*** Delete File: f", "", "b\n"), "control character"],
  ["a\n", { ...edit("f", "a", "b"), arguments: "{" }, "arguments must"],
])("tells the model why an edit is refused (%#)", async (text, call, reason) => {
  expect(await roundTrip(call, [cwd(folder(text))])).toEqual({
    patch: undefined,
    output: expect.stringContaining(reason),
  })
})

it("takes the cwd, else the workspace, else absolute paths only", async () => {
  const [first, second] = [folder(), folder()]
  const headers = { "x-codex-turn-metadata": JSON.stringify({ workspaces: { [second]: {} } }) }
  expect((await roundTrip(edit("f", "one", "1"), [cwd(first)], { headers })).patch).toContain(first)
  expect((await roundTrip(edit("f", "one", "1"), [], { headers })).patch).toContain(second)
  expect((await roundTrip(edit("package.json", "MIT", "1"), [])).output).toContain("absolute path")
  expect((await roundTrip(edit(join(first, "f"), "one", "1"), [])).patch).toContain(first)
})

it("follows links before it checks the roots", async () => {
  const base = folder()
  const root = join(base, "root")
  mkdirSync(root)
  symlinkSync(base, join(root, "link"))
  for (const path of ["link/f", "link/new/file", "../f"]) {
    expect((await roundTrip(edit(path, "one", "1"), [cwd(root)], { roots: [root] })).output).toContain("outside")
  }
})

it("retries before the first byte, and passes the last answer through when it gives up", async () => {
  const busy = (id: string) => failWith({ body: `busy ${id}`, status: 503, headers: { "x-request-id": id } })
  const model = await upstream(
    busy("1"),
    events(""),
    say("hello"),
    busy("2"),
    busy("3"),
    busy("4"),
    failWith({ body: "no", status: 401 }),
  )
  const { post } = await start(model.url)
  expect(await (await post()).text()).toContain("hello")
  const last = await post()
  expect([last.status, last.headers.get("x-request-id"), await last.text()]).toEqual([503, "4", "busy 4"])
  expect((await post()).status).toBe(401)
  expect(model.requests).toHaveLength(7)
})

it("streams, and cancels the upstream call when the client hangs up", async () => {
  const cancelled = Promise.withResolvers<void>()
  const first = frame("response.created", {})
  const held = respond((response) => response.on("close", cancelled.resolve).write(first))
  const { post } = await start((await upstream(held)).url)
  const client = new AbortController()
  const { value } = await (await post([], { signal: client.signal })).body!.getReader().read()
  expect(new TextDecoder().decode(value)).toBe(first)
  client.abort()
  await cancelled.promise
})

it("reads compressed bodies, and refuses what it should not relay", async () => {
  const model = await upstream(say("hello"))
  const { post, baseURL } = await start(model.url, { maxRequestBytes: 1000 })
  const zstd = (text: string) => ({
    body: new Uint8Array(Bun.zstdCompressSync(text)),
    headers: { "content-encoding": "zstd" },
  })
  const status = async (init: RequestInit) => (await post([], init)).status
  expect(await status(zstd('{"input":"hi"}'))).toBe(200)
  expect(await status(zstd(" ".repeat(5000)))).toBe(413)
  expect(await status({ body: "{" })).toBe(400)
  expect(await status({ headers: { origin: "https://example.com" } })).toBe(403)
  expect(await status({ headers: { host: "example.com" } })).toBe(403)
  expect((await fetch(`${baseURL}/responses`, { headers: { upgrade: "websocket" } })).status).toBe(426)
  expect(await status({ body: " ".repeat(5000) })).toBe(413)
  expect(model.requests.map(({ rawText }) => rawText)).toEqual(['{"input":"hi"}'])
})

it("gives a plain model list the shape of Codex's catalog", async () => {
  const { baseURL } = await start((await upstream()).url)
  expect(await (await fetch(`${baseURL}/models`)).json()).toMatchObject({
    data: [{ id: "m" }],
    models: [{ slug: "m", apply_patch_tool_type: "freeform" }],
  })
})
