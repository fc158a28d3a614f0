import { expect, it } from "vitest"
import { local, refusal } from "./scratch.js"

it.each([
  ['{\r\n"model": "a/b"\r\n"agent": {}}', "3: invalid JSON at column 1: expected a comma"],
  ['{\n"model": "a/b"\n\n', "2: invalid JSON at column 15: expected a closing }"],
  ['{\n"model": "C:\\models"}', "2: invalid JSON at column 10: unknown escape"],
  ['{\n\u00a0"model": "a/b"}', "2: invalid JSON at column 1: a no-break space"],
  ['{"model": {env:MODEL', "1: invalid JSON at column 12: a reference is a whole value"],
  ['{"retry": {"fallback": [\n"gone/model"]}}', '2: retry.fallback[0]: no provider "gone" is enabled'],
  ['{"retry": {"fallback": ["bare"]}}', '1: retry.fallback[0]: expected "provider/model"'],
  ["```json\n{}\n```", "1: invalid JSON at column 1: a Markdown code fence"],
  ["\n[]", "2: expected an object"],
  ["[".repeat(100_000), "1: it is nested more than 64"],
  [Buffer.from('{\n"model": "café"}', "latin1"), "2: it is not UTF-8"],
  [{ limits: { jsonDepth: 0 } }, "3: limits.jsonDepth: expected a value greater than 0"],
  [{ instructions: ["a", 1] }, "4: instructions[1]: expected string"],
  [{ permission: { bash: { "git *": "yes" } } }, '4: permission.bash["git *"]: expected "allow" | "ask" | "deny"'],
  [{ permission: "yes" }, '2: permission: expected "allow" | "ask" | "deny"'],
  [{ agent: { a: { prompt: "{file:gone}" } } }, "4: agent.a.prompt: cannot read {file:gone}: there is no such file"],
  [{ agent: { a: { prompt: "{file:.}" } } }, "4: agent.a.prompt: cannot read {file:.}: it is not a regular file"],
  // Outside UTF-8, a replacement character cannot be told from damage.
  [Buffer.from('\uFEFF{"a": "\uFFFD"}', "utf16le"), "1: it is not UTF-8"],
  [Buffer.from("{}", "utf16le"), "1: it is not UTF-8"],
  [Buffer.from("\uFEFF{}", "utf16le").swap16(), "1: it is not UTF-8"],
  [{ agent: { build: { model: "a/b" } } }, '4: agent.build.model: no provider "a"'],
  [{ default_agent: "explore" }, '2: default_agent: "explore" is a subagent; use one of build, plan'],
  [{ default_agent: "nobody" }, '2: default_agent: "nobody" is not an enabled agent'],
  [{ provider: { a: { npm: "pigeon" } } }, '4: provider.a.npm: unknown protocol "pigeon"; use one of @ai-sdk/'],
  [{ provider: { a: {} } }, "3: provider.a.options.baseURL: expected a URL"],
  [{ provider: { a: { options: local.options } } }, "3: provider.a: there is no model to use"],
  [{ model: "local/x", provider: { local } }, '2: model: provider "local" has no model "x"; it lists main'],
  [{ model: "constructor/x" }, '2: model: no provider "constructor"'],
  [{ model: "openai/x" }, '2: model: no provider "openai" is enabled; set OPENAI_API_KEY'],
  [{ mcp: { a: { type: "remote" } } }, "3: mcp.a.url: expected a URL"],
])("a wrong file is refused with its line and cause (%#)", async (content, message) => {
  expect(await refusal({ "keelson.json": content })).toContain(`keelson.json:${message}`)
})

it.each([
  ["---\nmode: all\n", "1: the front matter has no closing"],
  ["---\nmode: all\npermission:\n  bash: maybe\n---\n", "4: agent.a.permission.bash: expected"],
  ["---\nmode: all\nsteps: 1: 2\n---\n", "3: invalid YAML"],
  ["---\njust words\n---\n", "2: expected `name: value`"],
])("a wrong Markdown agent is refused with its line and cause (%#)", async (content, message) => {
  expect(await refusal({ ".opencode/agents/a.md": content })).toContain(`a.md:${message}`)
})

it("blames the file that set the field", async () => {
  const files = {
    "keelson.json": { provider: { a: { npm: "pigeon" } } },
    "app/keelson.json": { provider: { a: local } },
  }
  expect(await refusal(files, {}, "app")).toMatch(/^keelson.json:4: /)
})

it("blames the variable that is wrong", async () => {
  expect(await refusal({}, { OPENAI_BASE_URL: "localhost:9" })).toMatch(/^OPENAI_BASE_URL: expected a URL/)
})

it.each([
  '{"provider": {"a": {"options": {"apiKey": hunter2hunter2}}}}',
  '{"provider": {"a": {"options": {"apiKey": "hunter2hunter2}}}}',
  { provider: { a: { options: "hunter2hunter2" } } },
  { provider: { a: { options: { baseURL: "hunter2hunter2" } } } },
  { provider: { a: { options: { ...local.options, apiKey: "hunter2\nhunter2" } } } },
  { provider: { a: { options: { ...local.options, headers: { "Bearer hunter2": "" } } } } },
  { provider: { a: { npm: "{env:MY_KEY}" } } },
])("a refusal quotes no secret (%#)", async (content) => {
  expect(await refusal({ "keelson.json": content }, { MY_KEY: "hunter2hunter2" })).not.toContain("hunter2")
})
