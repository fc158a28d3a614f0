import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Queue } from "effect"
import { onTestFinished } from "vitest"
import { host } from "./mcp-host.js"
import { png } from "./mcp-server.js"

const program = (name) =>
  fileURLToPath(new URL(`../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`, import.meta.url))
// The server would listen on every interface, and does not say which port it was given.
const onLoopback = `import { Server } from "node:net"
const { listen } = Server.prototype
Server.prototype.listen = function (port) {
  return listen.call(this, Number(port), "127.0.0.1", () => process.send(this.address().port))
}`

const serveEverything = async (wanted = 0) => {
  const preload = `data:text/javascript,${encodeURIComponent(onLoopback)}`
  const node = Bun.which("node", { PATH: process.env.PATH.replace(/[^:]*bun-node[^:]*:/g, "") })
  const child = spawn(node, ["--import", preload, program("everything"), "streamableHttp"], {
    env: { PORT: String(wanted) },
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  })
  const exited = once(child, "exit")
  const stop = async () => {
    child.kill("SIGKILL")
    await exited
  }
  onTestFinished(stop)
  const [port] = await once(child, "message")
  return { url: `http://127.0.0.1:${port}/mcp`, port, stop }
}

/** A loaded machine may take longer to start a server than a step waits for it. */
const ready = Effect.fnUntraced(function* (server) {
  const tools = yield* host(server)
  while ((yield* tools.names).length === 0) yield* Effect.sleep(20)
  return tools
})

describe("the official servers", { timeout: 90_000 }, () => {
  it.live.each([
    ["stdio", async () => ({ command: [process.execPath, program("everything"), "stdio"] })],
    ["HTTP", serveEverything],
  ])("server-everything gives instructions and each kind of result over %s", ([, start]) =>
    Effect.gen(function* () {
      const { call, output, instructions } = yield* ready(yield* Effect.promise(() => start()))
      expect(yield* instructions(["my_echo"])).toMatch(/^<mcp_instructions server="my">\n# Everything Server/)
      expect(yield* instructions(["read"])).toBe("")
      const picture = yield* call("my_get-tiny-image")
      expect(picture.attachments).toMatchObject([{ mime: "image/png" }])
      expect(picture.output).not.toContain("iVBOR")
      expect((yield* output("my_get-structured-content", { location: "Chicago" })).match(/humidity/g)).toHaveLength(1)
      expect(yield* output("my_get-resource-reference", { resourceType: "Blob" })).toContain("Resource 1: This is")
      expect(yield* output("my_trigger-long-running-operation", { duration: 0.02, steps: 2 })).toContain("completed")
    }),
  )

  it.live("the first call after a restart of server-everything works, also after one during the outage", () =>
    Effect.gen(function* () {
      const first = yield* Effect.promise(() => serveEverything())
      const { output } = yield* ready(first)
      yield* Effect.promise(first.stop)
      const second = yield* Effect.promise(() => serveEverything(first.port))
      expect(yield* output("my_echo", { message: "one" })).toBe("Echo: one")
      yield* Effect.promise(second.stop)
      expect(yield* output("my_echo", { message: "two" })).toContain("not connected")
      yield* Effect.promise(() => serveEverything(first.port))
      expect(yield* output("my_echo", { message: "three" })).toBe("Echo: three")
    }),
  )

  it.live("server-filesystem gives a file once, and outlasts one that is too large", () =>
    Effect.gen(function* () {
      const folder = realpathSync(mkdtempSync(join(tmpdir(), "keelson-mcp-")))
      onTestFinished(() => rmSync(folder, { recursive: true }))
      const file = (name, content) => (writeFileSync(join(folder, name), content), { path: join(folder, name) })
      const { call, output, warnings } = yield* ready({ command: [process.execPath, program("filesystem"), folder] })
      yield* Queue.clear(warnings)
      expect(yield* call("my_read_media_file", file("dot.png", Buffer.from(png, "base64")))).toEqual({
        output: "(image/png is attached.)",
        attachments: [{ mime: "image/png", url: `data:image/png;base64,${png}` }],
      })
      expect(yield* output("my_read_media_file", file("a.wav", Buffer.alloc(99)))).toBe(
        "(audio/wav, 99 bytes, cannot be shown.)",
      )
      expect(yield* output("my_read_text_file", file("big.log", "x".repeat(9_000_000)))).toContain("over 16 MiB")
      const css = `a { background: url(data:image/png;base64,${png}) }`
      expect(yield* output("my_read_text_file", file("a.css", css))).toBe(css)
      expect(yield* Queue.size(warnings)).toBe(0)
    }),
  )
})
