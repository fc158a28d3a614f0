/** The README's path, on each vendor's strict fake: a key, a model's name, and a long task with all that one meets. */
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { call, FakeProvider, say, think, usage } from "keelson/testing"
import { expect, it } from "vitest"
import { png } from "../tools/mcp-server.js"
import { makeWorld } from "./world.js"

const everything = fileURLToPath(
  new URL("../../node_modules/@modelcontextprotocol/server-everything/dist/index.js", import.meta.url),
)
const todos = (status) => ({ todos: [{ content: "Fix the sum", status, priority: "high" }] })

const task = [
  [think("First a plan."), call("todowrite", todos("in_progress"))],
  [think("Then look."), call("read", { filePath: "sum.js", limit: "10" }), call("read", { filePath: "shot.png" })],
  [call("read", { filePath: "half.png" }), call("demo_get-tiny-image")],
  [think("Enough?"), say("I have seen it all.")],
  [think("No."), call("demo_echo", { message: "KEPT" }), usage({ input: 5_000_000 })],
  say("SUMMARY of the work"),
  [think("Now fix it."), call("edit", { filePath: "sum.js", oldString: "a - b", newString: "a + b" })],
  call("todowrite", todos("completed")),
  say("Fixed."),
]

it.each([
  ["openai", "OPENAI_API_KEY", "gpt-6.2-sol"],
  ["anthropic", "ANTHROPIC_API_KEY", "claude-sonnet-5-5"],
  ["google", "GEMINI_API_KEY", "gemini-3-flash-preview"],
  ["deepseek", "DEEPSEEK_API_KEY", "deepseek-v4-pro"],
  ["mistral", "MISTRAL_API_KEY", "mistral-medium-latest"],
  ["groq", "GROQ_API_KEY", "openai/gpt-oss-120b"],
  ["openrouter", "OPENROUTER_API_KEY", "anthropic/claude-sonnet-5.5"],
])("%s takes a task with pictures, MCP tools, a reminder and a compaction", async (vendor, variable, modelID) => {
  await using provider = await FakeProvider.start(task, { vendor })
  const world = makeWorld({ [variable]: "test-key-0123456789" })
  world.write("sum.js", "export const sum = (a, b) => a - b\n")
  const picture = Buffer.from(png, "base64")
  writeFileSync(join(world.project, "shot.png"), picture)
  writeFileSync(join(world.project, "half.png"), picture.subarray(0, 40))
  const config = {
    model: `${vendor}/${modelID}`,
    provider: { [vendor]: { options: { baseURL: provider.baseURL } } },
    mcp: { demo: { command: ["node", everything] } },
  }
  world.write("keelson.json", JSON.stringify(config))

  const { code, stdout, stderr } = await world.keelson("run", "Fix the sum")
  expect({ code, refusals: provider.refusals }, stderr).toEqual({ code: 0, refusals: [] })
  expect(stdout).toContain("Fixed.")
  expect(readFileSync(join(world.project, "sum.js"), "utf8")).toContain("a + b")
  expect(provider.requests[0].system).toContain("demo")
  expect(JSON.stringify(provider.requests[6].messages)).toMatch(/SUMMARY.*Fix the sum.*KEPT/)
})
