import { mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { say } from "keelson/testing"
import { expect, it, onTestFinished } from "vitest"
import { edit, reply, upstream } from "../../codex/router-upstream.js"
import { codexHome } from "./codex-home.js"

const startRouter = async (url: string, port = "0") => {
  const command = ["packages/cli/src/main.ts", "codex", "router", "--listen", `127.0.0.1:${port}`, "--upstream", url]
  const router = Bun.spawn([process.execPath, ...command], { stderr: "inherit" })
  const stop = async () => {
    router.kill()
    await router.exited
  }
  onTestFinished(stop)
  const { value } = await router.stdout.getReader().read()
  return { baseURL: /http\S+/.exec(new TextDecoder().decode(value))![0], stop }
}

const syntax = '*** End Patch\n@@\n*** End of File\n"); `${x}` \\\n'
const files = [
  {
    name: "twice.txt",
    before: "a\nb\nc\n",
    edits: [
      ["a", "one"],
      ["one\nb", "two"],
    ],
    after: "two\nc\n",
  },
  { name: "crlf.txt", before: "a\r\nb\r\n", edits: [["b", "x\r\ny"]], after: "a\r\nx\r\ny\r\n" },
  { name: "syntax.txt", before: `${syntax}z\n${syntax}`, edits: [["z\n", syntax]], after: syntax.repeat(3) },
  { name: "loose.txt", before: "\uFEFFx \nx\n\n\n", edits: [["\nx\n", "\ny\n"]], after: "\uFEFFx \ny\n\n\n" },
  { name: "blank.txt", before: "a\n\n", edits: [["a\n\n", "a\n\nb\n\n"]], after: "a\n\nb\n\n" },
  { name: "open.txt", before: "a\nb", edits: [["b", "b\n"]], after: "a\nb\n" },
  {
    name: 'new/"it".txt',
    edits: [
      ["", "a\n"],
      ["a", "b"],
    ],
    after: "b\n",
  },
  { name: "refused.txt", before: "aaa\n", edits: [["aa", "b"]], after: "aaa\n" },
]

it.each(["gpt-5.5", "gpt-6.3-astra"])(
  "Codex on %s edits files from a nested folder, and resumes after a restart",
  async (name) => {
    const calls = files.flatMap((file) => file.edits.map(([from, to]) => edit(file.name, from!, to!)))
    const model = await upstream(reply(...calls), say("Done."), say("Again."))
    const router = await startRouter(model.url)
    const { codex, repository, env } = codexHome(router.baseURL, { model: name })
    const cwd = join(repository, "a & b", "nested")
    mkdirSync(cwd, { recursive: true })
    for (const file of files) if (file.before) writeFileSync(join(cwd, file.name), file.before)
    const exec = (...args: Array<string>) =>
      Bun.spawn([codex, "exec", "-s", "workspace-write", ...args], {
        cwd,
        env,
        stdout: "ignore",
        stderr: "ignore",
        timeout: 25_000,
      }).exited

    expect(await exec("edit")).toBe(0)
    expect(model.requests[0]!.rawText).toContain('"name":"edit_file"')
    expect(files.map((file) => readFileSync(join(cwd, file.name), "utf8"))).toEqual(files.map((file) => file.after))

    await router.stop()
    await startRouter(model.url, new URL(router.baseURL).port)
    expect(await exec("resume", "--last", "again")).toBe(0)
    const history: Array<{ type: string; output?: string }> = model.body(2).input
    expect(history.filter(({ type }) => type.endsWith("_call"))).toEqual(calls)
    const outputs = history.filter(({ type }) => type === "function_call_output").map(({ output }) => output)
    expect(outputs.pop()).toContain("more than once")
    expect(outputs).toEqual(calls.slice(1).map(() => expect.stringMatching(/Success|Edit applied/)))
  },
  60_000,
)
