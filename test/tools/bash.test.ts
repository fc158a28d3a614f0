import { execFileSync, spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { readFile, writeFile } from "node:fs/promises"
import { expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { TestClock } from "effect/testing"
import { workspace } from "./workspace.js"

const alive = (pid) => /^[^Z]/.test(spawnSync("ps", ["-o", "stat=", "-p", pid]).stdout.toString().trim())

/** The command writes pids to the pipe `ready` once it is under way. */
const withPipe = () => {
  const w = workspace()
  execFileSync("mkfifo", [w.path("ready")])
  return { ...w, pids: async () => (await readFile(w.path("ready"), "utf8")).trim().split(" ") }
}

const stubborn = `trap '' TERM; sleep 60 & a=$!; env -i sleep 60 & b=$!; set -m; sleep 60 & echo $$ $a $b $! > ready; wait`

it("gives the output in order, then the exit code", async () => {
  const result = await workspace().run("bash", {
    command: "echo a; echo b > /dev/stderr; cat; printf 'c\\001'; exit 3",
  })
  expect(result.output).toBe("a\nb\nc\u0001\n(Exit code 3)")
  expect(result.metadata).toEqual({ output: result.output, exit: 3, truncated: false })
})

it("runs in the workdir with only the given environment", async () => {
  const w = workspace({ "sub/a": "" }, { env: { ONLY: "this" } })
  expect(await w.output("bash", { command: 'echo "$PWD $ONLY $HOME"', workdir: "sub" })).toBe(
    `${w.path("sub")} this \n`,
  )
  expect(await w.error("bash", { command: "true", workdir: "nope" })).toContain("not an existing folder")
})

it("reports a command that a signal ended", async () => {
  expect(await workspace().output("bash", { command: "kill -9 $$" })).toMatch(/\(Exit code 137\)$/)
})

it("keeps both ends of a long output", async () => {
  const w = workspace({}, { outputBytes: 1000 })
  const output = await w.output("bash", { command: "echo first; yes 日本語 | head -n 500000; echo last; exit 1" })
  expect(Buffer.byteLength(output)).toBeLessThanOrEqual(1000)
  expect(output).toMatch(/^first\n[^\uFFFD]+\d+ bytes cut[^\uFFFD]+last\n\(Exit code 1\)$/)
})

it("returns while a background child holds the pipe, and reap ends only that call's", async () => {
  const [mine, other] = [workspace(), workspace()]
  const pids = await Promise.all(
    [mine, other].map(async (w) => (await w.output("bash", { command: "sleep 60 & echo $!" })).trim()),
  )
  expect(pids.map(alive)).toEqual([true, true])
  await Effect.runPromise(mine.tool("bash").reap!(mine.context))
  expect(pids.map(alive)).toEqual([false, true])
  await Effect.runPromise(other.tool("bash").reap!(other.context))
})

it.effect("a timeout ends the command and keeps its output", () =>
  Effect.gen(function* () {
    const w = withPipe()
    const command = "trap 'echo cleaned; exit' TERM; echo begun; sleep 60 & echo $! > ready; wait"
    const call = yield* Effect.forkChild(w.call("bash", { command }))
    const pids = yield* Effect.promise(w.pids)
    yield* TestClock.adjust("2 minutes")
    expect((yield* Fiber.join(call)).output).toMatch(/^begun\ncleaned\n\(Timed out after 120000 ms/)
    expect(pids.map(alive)).toEqual([false])
  }),
)

it.effect("interruption ends every child, even one that ignores TERM or left the group", () =>
  Effect.gen(function* () {
    const w = withPipe()
    const call = yield* Effect.forkChild(w.call("bash", { command: stubborn }))
    const pids = yield* Effect.promise(w.pids)
    yield* Fiber.interrupt(call)
    expect(pids.map(alive)).toEqual([false, false, false, false])
  }),
)

it.each([[[]], [["--no-orphans"]]])("reap ends what a killed owner left (Bun flags: %j)", async (flags) => {
  const w = withPipe()
  const script = `import { Effect } from "effect"; import { builtinTools } from "keelson/tools"
    const call = ${JSON.stringify(w.context)}
    const ready = await Effect.runPromise(builtinTools()[0].prepare(${JSON.stringify({ command: stubborn })}, call))
    await Effect.runPromise(ready.run(call))`
  const owner = spawn(process.execPath, [...flags, "-e", script], { stdio: "ignore" })
  const pids = await w.pids()
  expect(pids.map(alive)).toEqual([true, true, true, true])
  owner.kill("SIGKILL")
  await once(owner, "exit")
  await Effect.runPromise(w.tool("bash").reap!(w.context))
  expect(pids.map(alive)).toEqual([false, false, false, false])
})

it.each([
  ["git init -q && git -c user.name=t -c user.email=t@example.com commit --allow-empty", "empty commit message"],
  ["printf 'protocol=https\\nhost=example.com\\n' | git -c credential.helper= credential fill", "prompts disabled"],
])("does not wait for a person in %j", async (command, said) => {
  const waits = "sleep 600;:"
  const w = workspace({}, { env: { PATH: process.env.PATH, GIT_EDITOR: waits, GIT_ASKPASS: waits } })
  expect(await w.output("bash", { command })).toContain(said)
})

it("a running command shows what it has printed", async () => {
  const w = workspace()
  const shown = []
  const showOutput = (text) => Effect.promise(() => (shown.push(text), writeFile(w.path("gate"), "go\n")))
  Object.assign(w.context, { showOutput })
  const { metadata } = await w.run("bash", { command: "mkfifo gate; echo one; cat gate; exit 3" })
  expect([shown[0], metadata]).toMatchObject(["one\n", { output: "one\ngo\n(Exit code 3)", exit: 3 }])
})
