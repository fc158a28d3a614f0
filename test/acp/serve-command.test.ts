import { createInterface } from "node:readline"
import { expect, it, vi } from "vitest"
import { makeWorld } from "../cli/world.js"
import { makeClient } from "./serve-world.js"

vi.setConfig({ testTimeout: 60_000 })

it("a session begun on stdio goes on in another process, over a guarded WebSocket", async () => {
  const { start, project } = makeWorld({ KEELSON_SERVER_PASSWORD: "sesame" })
  const { child, done } = start(["acp", "serve"], { stdin: "pipe" })
  const first = makeClient((line) => child.stdin.write(`${line}\n`))
  createInterface({ input: child.stdout }).on("line", first.receive)
  await first.initialize()
  const id = await first.create(project)
  expect(await first.prompt(id, "hello")).toEqual({ stopReason: "end_turn" })
  const listed = first.request("session/list", {})
  child.stdin.end()
  expect((await listed).sessions).toHaveLength(1)
  expect(await done).toMatchObject({ code: 0, stderr: "" })

  const server = start(["acp", "serve", "--transport", "ws", "--listen", "127.0.0.1:0"])
  const [url] = await server.shows("stderr", /ws:\S+(?=\n)/)
  const authorization = `Basic ${btoa("keelson:sesame")}`
  const statusWith = async (headers) => (await fetch(url.replace("ws", "http"), { headers })).status
  expect(await statusWith({})).toBe(401)
  expect(await statusWith({ authorization, origin: "https://other.example" })).toBe(403)
  expect(await statusWith({ authorization })).toBe(426)

  const socket = new WebSocket(url, { headers: { authorization } })
  const second = makeClient((line) => socket.send(JSON.stringify(JSON.parse(line), null, 2)))
  socket.addEventListener("message", ({ data }) => second.receive(data))
  await new Promise((resolve) => socket.addEventListener("open", resolve))
  await second.initialize()
  await second.load(id, project)
  expect([second.text("user_message_chunk"), second.text()]).toEqual(["hello", first.text()])
  expect(await second.prompt(id, "hello")).toEqual({ stopReason: "end_turn" })
  expect(await second.prompt(id, "hello")).toEqual({ stopReason: "end_turn" })
  server.child.kill("SIGTERM")
  expect(await server.done).toMatchObject({ code: 0, stdout: "" })
})

it.each([
  [["--listen", "0.0.0.0:0"], /KEELSON_SERVER_PASSWORD/, 1],
  [["--listen", "nonsense"], /expected HOST:PORT/, 2],
])("%j is refused", async (args, message, code) => {
  expect(await makeWorld().keelson("acp", "serve", ...args)).toEqual({
    code,
    stdout: "",
    stderr: expect.stringMatching(message),
  })
})
