import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished, vi } from "vitest"
import { makeWorld } from "../cli/world.js"

vi.setConfig({ testTimeout: 60_000 })

const agent = (...faults) => [
  `--cmd=${process.execPath}`,
  `--args=${join(import.meta.dirname, "client-agent.ts")}`,
  ...faults.map((fault) => `--args=--${fault}`),
]
const client = (...args) => makeWorld().start(["acp", "client", ...args]).done
const lines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))

it("prints updates and one result a prompt, and denies by default", async () => {
  const { stdout, stderr, code } = await client(
    "connect",
    ...agent(),
    "--json",
    "--prompt",
    "a, b",
    "--prompt",
    "permission",
  )
  expect(lines(stdout)).toMatchObject([
    { type: "session_update", sessionId: "s1", update: { content: { text: "heard a, b" } } },
    { type: "prompt_result", sessionId: "s1", stopReason: "end_turn" },
    { type: "prompt_result", sessionId: "s1", stopReason: "cancelled" },
  ])
  expect(stderr).toContain("permission requests: 1")
  expect(code).toBe(0)
})

it("loads a session without its history, allows once, and prints plain text", async () => {
  const flags = ["--session-id=s1", "--permission-decision=allow", "--request-timeout-ms=0"]
  const { stdout } = await client("connect", ...agent(), ...flags, "--prompt=\x1b[2Jhi", "--prompt=permission")
  expect(stdout).toBe("heard hi\nallow_once\n")
})

it.each([
  [4, /No such session \(-32002\).*list them/, ["connect", ...agent(), "--session-id=nope", "--prompt=hi"]],
  [4, /exited with code 3: x{1,2000} out of cheese/, ["connect", ...agent("crashes")]],
  [4, /a message of over 67108864 bytes/, ["connect", ...agent("floods")]],
  [4, /session\/prompt failed: heard hi/, ["connect", ...agent("hides-failure"), "--prompt=hi"]],
  [4, /Cannot start \.\/missing/, ["connect", "--cmd=./missing"]],
  [4, /no answer within 1000 ms/, ["connect", ...agent(), "--prompt=Count", "--request-timeout-ms=1000"]],
  [4, /No such session/, ["stop", ...agent(), "--session-id=nope"]],
  [2, /needs --endpoint/, ["connect", "--transport=ws"]],
  [2, /--session-id/, ["stop-stdio", ...agent()]],
])("exits %i with %s", async (exitCode, message, args) => {
  expect(await client(...args)).toMatchObject({
    code: exitCode,
    stdout: expect.any(String),
    stderr: expect.stringMatching(message),
  })
})

it("stops a session by the old name, loading it first if need be", async () => {
  const { stdout } = await client("stop-stdio", ...agent("old"), "--session-id=s1")
  expect(stdout).toBe('{"type":"session_stop","sessionId":"s1"}\n')
})

it("ends an agent that outlives its stdin when a signal comes", async () => {
  const world = makeWorld()
  const running = world.start(["acp", "client", "connect", ...agent("lingers"), "--prompt=Count"])
  await running.shows("stdout", /heard/)
  running.child.kill("SIGTERM")
  expect((await running.done).code).toBe(143)
  expect(() => process.kill(Number(readFileSync(join(world.project, "pid"), "utf8")), 0)).toThrow(/ESRCH/)
})

it("sends the password, and names a WebSocket's refusal", async () => {
  const sent = new Set()
  const fetch = (request) => (sent.add(request.headers.get("authorization")), new Response("", { status: 401 }))
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch })
  onTestFinished(() => server.stop(true))
  const args = ["acp", "client", "connect", `--endpoint=ws://127.0.0.1:${server.port}`]
  const { code, stderr } = await makeWorld({ KEELSON_SERVER_PASSWORD: "wrong" }).start(args).done
  expect([code, [...sent]]).toEqual([4, [`Basic ${btoa("keelson:wrong")}`]])
  expect(stderr).toContain("HTTP 401")
})

it("prompts and stops a session of keelson's own server over WebSocket", async () => {
  const world = makeWorld({ KEELSON_SERVER_PASSWORD: "pässword" })
  const server = world.start(["acp", "serve", "--transport=ws", "--listen=127.0.0.1:0"])
  const [, endpoint] = await server.shows("stderr", /(ws:\S+)\n/)
  const run = (...args) => world.start(["acp", "client", ...args, `--endpoint=${endpoint}`]).done
  const { sessionId, stopReason } = lines((await run("connect", "--json", "--prompt=hi")).stdout).at(-1)
  expect(stopReason).toBe("end_turn")
  expect(lines((await run("stop-ws", `--session-id=${sessionId}`)).stdout)).toEqual([
    { type: "session_stop", sessionId },
  ])
  expect((await run("stop-ws", "--session-id=nope")).code).toBe(4)
})
