import { rmSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { load, local, scratch } from "./scratch.js"

const rules = (list) => list.map(({ permission, pattern, action }) => `${permission} ${pattern} ${action}`)
const agent = (config, name) => config.agents.find((agent) => agent.name === name)

describe("files as people save them", () => {
  const json = '{\n  // ours\n  "agent": { "a": { "prompt": "café 你好 // kept", }, }, /* end */\n}\n'
  const markdown = "---\nmode: subagent\ntools:\n  write: false\n---\n\ncafé\n你好\n"
  const saved = {
    clean: (text) => text,
    "a BOM": (text) => `\uFEFF${text}`,
    CRLF: (text) => text.replaceAll("\n", "\r\n"),
    CR: (text) => text.replaceAll("\n", "\r"),
    "UTF-16LE": (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
  }
  it.each(Object.entries(saved))("reads %s", async (_, save) => {
    const config = await load({ "keelson.json": save(json), ".keelson/agents/b.md": save(markdown) })
    expect(agent(config, "a").prompt).toBe("café 你好 // kept")
    expect(agent(config, "b")).toMatchObject({ mode: "subagent", prompt: "café\n你好" })
    expect(rules(agent(config, "b").permission)).toEqual(["edit * deny"])
  })

  it.each(["", "\uFEFF", " \n", "// nothing yet", '{"theme": "{file:gone}", "model": null}'])(
    "%j sets nothing",
    async (text) => {
      expect({ ...(await load({ "opencode.json": text })), files: [], warnings: [] }).toEqual(await load({}))
    },
  )
})

describe("several files", () => {
  it("the nearer wins, and rules and instructions add up in order", async () => {
    const files = {
      "../.config/opencode/opencode.json": {
        provider: { local },
        permission: "ask",
        limits: { jsonDepth: 9, waitingInputs: 1 },
      },
      "opencode.json": { permission: { bash: { "*": "deny", "git *": "allow" } }, instructions: ["a.md"] },
      "app/keelson.jsonc": {
        provider: { local: { options: { timeout: false } } },
        permission: { bash: { "*": "ask" } },
        instructions: ["b.md", "a.md"],
        limits: { jsonDepth: 5 },
      },
    }
    const config = await load(files, {}, "app/src")
    expect(config.provider.local?.options).toEqual({ ...local.options, timeout: false })
    expect(rules(config.permission)).toEqual(["* * ask", "bash * deny", "bash git * allow", "bash * ask"])
    expect(config.instructions).toEqual(["a.md", "b.md"])
    expect(config.limits).toMatchObject({ jsonDepth: 5, waitingInputs: 1, subagentDepth: 4 })
  })

  it("keelson's file stands in for OpenCode's, and nothing above the repository is read", async () => {
    const config = await load({
      "../.config/keelson/keelson.json": {},
      "../.config/opencode/opencode.json": "broken",
      "../keelson.json": "broken",
      "keelson.json": {},
      "opencode.json": "broken",
    })
    expect(config.files).toHaveLength(2)
  })

  it("reads no parent outside a repository", async () => {
    const project = scratch({ "keelson.json": {} }, {}, "app")
    rmSync(join(project.home, "repo/.git"), { recursive: true })
    expect((await project.load()).files).toEqual([])
  })

  it("follows XDG_CONFIG_HOME, and takes server.cors as allowed origins", async () => {
    const { directory } = scratch({ "keelson/keelson.json": { server: { cors: ["http://a"], port: 1 } } })
    const server = { allowedOrigins: ["http://b"], allowedHosts: ["c"] }
    const config = await load({ "keelson.json": { server } }, { XDG_CONFIG_HOME: directory })
    expect(config.server).toEqual({ allowedOrigins: ["http://b", "http://a"], allowedHosts: ["c"] })
  })
})

it("keeps rules in the order written, with numeric and repeated patterns too", async () => {
  const text = '{"permission": {"read": {"a": "ask", "*": "allow", "2024": "deny", "a": "deny", "~/x\u00a0y": "ask"}}}'
  const config = await load({ "keelson.json": text }, { HOME: "/nowhere" })
  expect(rules(config.permission)).toEqual(["read * allow", "read 2024 deny", "read a deny", "read /nowhere/x y ask"])
})

it("substitutes once, inside strings, from the file's own folder", async () => {
  const value = 'a "quote", \\ $& {file:gone}\nline'
  const files = {
    "keelson.json": { agent: { a: { prompt: "{env:VALUE}|{env:UNSET}|{file:./{env:NAME}.txt}|{file:~/h.txt}" } } },
    "p.txt": '"{env:VALUE}"\r\n',
    "../h.txt": "home",
  }
  const config = await load(files, { VALUE: value, NAME: "p" }, "app")
  expect(agent(config, "a").prompt).toBe(`${value}||"{env:VALUE}"|home`)
})

describe("agents", () => {
  it("lie over the built-in ones, with the default first", async () => {
    const plan = {
      maxSteps: 3,
      temperature: 0,
      model: "local/main",
      tools: { bash: false },
      permission: { edit: "ask" },
    }
    const config = await load({
      "keelson.json": { provider: { local }, default_agent: "plan", agent: { plan, general: { disable: true } } },
    })
    expect(config.agents.map(({ name }) => name)).toEqual(["plan", "build", "explore"])
    expect(config.agents[0]).toMatchObject({
      steps: 3,
      temperature: 0,
      model: { providerID: "local", modelID: "main" },
    })
    expect(config.agents[0].prompt).toContain("planning")
    expect(rules(config.agents[0].permission)).toEqual(["edit * deny", "bash * deny", "edit * ask"])
  })

  it("never default to a subagent", async () => {
    const agents = { build: { disable: true }, plan: { mode: "subagent" }, mine: {} }
    expect((await load({ "keelson.json": { agent: agents } })).agents[0].name).toBe("mine")
  })

  it("are read from Markdown, as people write it", async () => {
    const config = await load({
      ".opencode/agent/bare.MD": "Use {file:x}.\n\n---\nMore.",
      ".opencode/agents/team/review.md":
        "\n--- \ndescription: Use when: asked\nmodel:\ntools:\n\u00a0\u00a0bash: false\n---\nReview.",
      ".opencode/agents/._review.md": new Uint8Array([0, 5, 22]),
      ".keelson/agents/build.md": "---\nsteps: 7\n---\n",
    })
    expect(agent(config, "bare").prompt).toBe("Use {file:x}.\n\n---\nMore.")
    expect(agent(config, "team/review")).toMatchObject({ description: "Use when: asked", prompt: "Review." })
    expect(rules(agent(config, "team/review").permission)).toEqual(["bash * deny"])
    expect(agent(config, "build")).toMatchObject({ steps: 7, prompt: expect.stringContaining("engineer") })
  })
})

describe("providers", () => {
  it("a disabled provider or MCP server is left out unchecked", async () => {
    const config = await load({
      "keelson.json": {
        provider: { a: { npm: "unknown" }, b: { npm: "unknown" }, local },
        enabled_providers: ["b", "local"],
        disabled_providers: ["b"],
        mcp: { off: { enabled: false }, on: { command: ["serve"] } },
      },
    })
    expect(Object.keys(config.provider)).toEqual(["local"])
    expect(config.model).toEqual({ providerID: "local", modelID: "main" })
    expect(config.mcp).toEqual({ on: { type: "local", command: ["serve"] } })
  })

  it.each([
    [{}, { OPENAI_API_KEY: "k" }, "gpt-6.2-sol"],
    [{}, { OPENAI_BASE_URL: "http://127.0.0.1:9", OPENAI_MODEL: "meta/llama" }, "meta/llama"],
    [{}, { OPENAI_API_KEY: "k", OPENAI_MODEL: "a", KEELSON_MODEL: "openai/b" }, "b"],
    [{ model: "{env:UNSET}" }, { OPENAI_API_KEY: "k", KEELSON_MODEL: "b" }, "b"],
    [{ model: "openai/c", provider: { local } }, { OPENAI_API_KEY: "k", KEELSON_MODEL: "b" }, "c"],
  ])("%j with %j uses openai/%s", async (file, env, modelID) => {
    expect((await load({ "keelson.json": file }, env)).model).toEqual({ providerID: "openai", modelID })
  })

  it("OpenAI's key goes to no other provider", async () => {
    const provider = { local: { ...local, npm: "@ai-sdk/openai" }, own: { ...local, env: ["OWN"] }, openai: {} }
    const config = await load({ "keelson.json": { provider } }, { OPENAI_API_KEY: "k\n", OWN: "o" })
    expect(Object.values(config.provider).map(({ options }) => options.apiKey)).toEqual([undefined, "o", "k"])
  })
})

it("a reference may stand without quotes, and gives a number where one belongs", async () => {
  const text = `{
    // {env:DEPTH} "
    "limits": { "jsonDepth": {env:DEPTH}, "waitingInputs": "{env:DEPTH}", "subagentDepth": {env:UNSET} },
    "compaction": { "auto": {env:AUTO} },
    "agent": { "a": { "prompt": {env:TEXT}, "description": "{env:DEPTH}" } },
  }`
  const config = await load({ "keelson.json": text }, { DEPTH: "12", AUTO: "false", TEXT: '1, "disable": true' })
  expect(config.limits).toMatchObject({ jsonDepth: 12, waitingInputs: 12, subagentDepth: 4 })
  expect(config.compaction.auto).toBe(false)
  expect(agent(config, "a")).toMatchObject({ prompt: '1, "disable": true', description: "12", mode: "all" })
})
