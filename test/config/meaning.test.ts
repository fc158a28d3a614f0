import { Effect } from "effect"
import { Agents, Permissions } from "keelson/engine"
import { describe, expect, it } from "vitest"
import { agentsLayer } from "../../packages/host/src/layers/agents.js"
import { load, local, refusal, scratch } from "./scratch.js"

/** Each call is "permission pattern", and is judged for the agent `a`, or else for the default one. */
const judge = (config, calls) => {
  const permissions = Effect.runSync(Effect.provide(Permissions, Permissions.layer(config.permission)))
  const agent = config.agents.find(({ name }) => name === "a") ?? config.agents[0]
  const decide = (call) => {
    const [permission, ...words] = call.split(" ")
    return permissions.decide({ permission, patterns: [words.join(" ")] }, { levels: [agent.permission], grants: [] })
  }
  return Object.fromEntries(Object.keys(calls).map((call) => [call, decide(call)]))
}

const json = (content) => ({ "opencode.json": content })
const markdown = (head, folder = "agents") => ({ [`.opencode/${folder}/a.md`]: `---\n${head}\n---\nReview.` })
const noEdits = { action: "edit", resource: "*", effect: "deny" }
const user = (permission) => ({ "../.config/opencode/opencode.json": { permission } })

describe("rules", () => {
  it.each([
    [
      "no rules",
      {},
      {
        "read .env": "ask",
        "edit app/.env.local": "ask",
        "read prod.env": "ask",
        "read .env.example": "allow",
        "read env.ts": "allow",
      },
    ],
    ["a blanket allow", json({ permission: "allow" }), { "read .env": "allow" }],
    [
      "a list",
      json({
        permissions: [
          { ...noEdits, action: "shell" },
          { ...noEdits, action: "subagent" },
        ],
      }),
      { "bash ls": "deny", "task general": "deny" },
    ],
    [
      "agents",
      json({ agents: { a: { permissions: [noEdits] } }, agent: { a: { tools: { bash: false } } } }),
      { "edit x": "deny", "bash ls": "deny" },
    ],
    ["mode", json({ mode: { a: { tools: { write: false } } } }), { "edit x": "deny" }],
    ["a mode's file", markdown("tools: { Bash: false }", "modes"), { "bash ls": "deny" }],
    [
      "a YAML flow list",
      markdown('permissions:\n  - { action: edit, resource: "*", effect: deny }'),
      { "edit x": "deny" },
    ],
    [
      "an unindented list",
      markdown("permissions:\n- action: shell\n  resource: rm *\n  effect: deny"),
      { "bash rm x": "deny", "bash ls": "ask" },
    ],
    ["a plural table", markdown("permissions:\n  write: deny"), { "edit x": "deny" }],
    [
      "tools in a string",
      markdown("tools: Read, Bash, mcp__git__log"),
      {
        "read x": "allow",
        "read .env": "ask",
        "bash ls": "ask",
        "edit x": "deny",
        "git_log *": "allow",
        "git_push *": "deny",
        "external_directory /x/*": "ask",
      },
    ],
    [
      "tools in a list",
      { ...markdown("tools: [bash]"), ...json({ permission: { bash: { "rm *": "deny" } } }) },
      { "bash rm x": "deny", "read x": "deny" },
    ],
    [
      "disallowed tools",
      markdown("disallowedTools: Write, Bash(git push:*)"),
      { "edit x": "deny", "bash git push -f": "deny", "bash ls": "ask" },
    ],
    ["write off, edit on", json({ tools: { write: false, edit: true } }), { "edit x": "deny" }],
    ["an odd server name", json({ tools: { "21st.dev_*": false } }), { "_21st_dev_find *": "deny" }],
    ["only patch off", json({ tools: { edit: true, patch: false } }), { "edit x": "allow" }],
    [
      "two names",
      json({ permission: { edit: { "*": "deny", "docs/*": "allow" }, write: "allow" } }),
      { "edit x": "deny", "edit docs/x": "allow" },
    ],
    [
      "a bare command",
      json({ permission: { bash: { sudo: "deny", ls: "allow" } } }),
      { "bash sudo id": "deny", "bash sudoku": "ask", "bash ls /": "ask" },
    ],
    [
      "globs",
      json({ permission: { read: { "**/key": "deny", "./a/*": "deny", "b/": "deny" } } }),
      { "read key": "deny", "read x/key": "deny", "read a/x": "deny", "read b/x": "deny", "read monkey": "allow" },
    ],
    [
      "the home folder",
      json({ permission: { edit: { "~/repo/a": "deny", "${HOME}/repo/b": "deny", "{env:HOME}/repo/c": "deny" } } }),
      { "edit a": "deny", "edit b": "deny", "edit c": "deny" },
    ],
    [
      "a folder outside",
      json({ permission: { external_directory: { "/srv": "deny" } } }),
      { "external_directory /srv/x/*": "deny" },
    ],
    [
      "both project files",
      { ...json({ tools: { bash: false } }), ".opencode/opencode.json": { tools: { edit: false } } },
      { "bash ls": "deny", "edit x": "deny" },
    ],
    [
      "a nearer *",
      { ...user({ bash: { "git *": "deny", "git log": "allow" } }), ...json({ permission: { bash: "allow" } }) },
      { "bash git push": "deny", "bash git log": "allow", "bash ls": "allow" },
    ],
    [
      "a denial lifted by name",
      { ...user({ bash: { "rm *": "deny" } }), ...json({ permission: { bash: { "*": "ask", "rm *": "allow" } } }) },
      { "bash rm x": "allow" },
    ],
  ])("%s", async (_, files, calls) => {
    expect(judge(await load(files), calls)).toEqual(calls)
  })

  it("a path from the repository's root holds in a folder below it", async () => {
    const { directory, load } = scratch(
      json({ permission: { read: { "app/key": "deny", "ops/*": "deny" } } }),
      {},
      "app",
    )
    const calls = { "read key": "deny", [`read ${directory.replace(/app$/, "ops/x")}`]: "deny" }
    expect(judge(await load(), calls)).toEqual(calls)
  })

  it.each([
    [{ permision: { bash: "deny" } }, "permision: keelson cannot honour"],
    [{ experimental: { policies: [{ effect: "deny" }] } }, "experimental: keelson cannot honour"],
    [{ agents: { a: { tool: { write: false } } } }, "agents.a.tool: keelson cannot honour"],
    [{ agent: { a: { permission: "ask" } }, mode: { a: { permission: "deny" } } }, "mode: keelson cannot honour"],
    [{ permissions: { deny: ["Bash"] } }, "permissions.deny: expected"],
    [{ permissions: [{ action: "edit", effect: "deny" }] }, "permissions[0].resource"],
  ])("a denial that cannot be honoured stops the start: %j", async (content, message) => {
    expect(await refusal(json(content))).toContain(message)
  })
})

it("reads the newer spellings", async () => {
  const config = await load(
    json({
      model: { providerID: "own", model: "m" },
      providers: {
        own: {
          package: "aisdk:@ai-sdk/anthropic",
          settings: local.options,
          headers: { a: "b" },
          models: { m: { modelID: "real" } },
        },
      },
      agents: { a: { system: "Be brief." }, plan: { disabled: true } },
      mcp: {
        servers: {
          on: { command: "serve", args: ["-v"], env: { A: "1" }, timeout: { catalog: 5, execution: 9 } },
          off: { disabled: true },
        },
      },
    }),
  )
  expect(config.provider.own).toMatchObject({
    npm: "@ai-sdk/anthropic",
    options: { ...local.options, headers: { a: "b" } },
    models: { m: { id: "real" } },
  })
  expect(config.agents.map(({ name }) => name)).toEqual(["build", "general", "explore", "a"])
  expect(config.agents[3].prompt).toBe("Be brief.")
  expect(config.mcp).toEqual({ on: { type: "local", command: ["serve", "-v"], environment: { A: "1" }, timeout: 9 } })
  expect(config.warnings).toEqual([])
})

it.each([
  [json({ $schema: "x", theme: "dark" }), ["opencode.json:3: theme: has no effect"]],
  [
    json({ providers: { local: { ...local, models: { main: { limit: { bogus: 1 } } } } } }),
    ["providers.local.models.main.limit.bogus: has no effect"],
  ],
  [
    markdown("name: a\ncolor: red\nmodel: sonnet"),
    ["a.md:3: agent.a.color: has no effect", "a.md:4: agent.a.model: has no effect"],
  ],
  [
    json({ agent: { outside: { backend: { type: "codex" }, steps: 3 } } }),
    ["agent.outside.steps: has no effect on an agent with a backend"],
  ],
  [json({ permission: { lsp: { a: "deny", b: "ask" } } }), ['permission.lsp: has no effect: there is no tool "lsp"']],
  [
    json({ permission: { bash: { "rm *": "deny", "*": "allow" } } }),
    ['permission.bash["rm *"]: has no effect: it is overruled'],
  ],
  [json({ tools: { bash: true, "git*": false }, permission: { bash: "ask" }, mcp: { git: { enabled: false } } }), []],
  [markdown("model: local/main#high"), ["agent.a.variant: has no effect"]],
  [json({ mcp: { theirs: { enabled: true } } }), ["mcp.theirs: has no effect"]],
  [json({ instructions: ["https://example.com/a.md"] }), ["instructions[0]: has no effect"]],
  [
    json({ mcp: { timeout: { catalog: 1 }, a: { command: ["a"], headers: {} } } }),
    ["mcp.timeout: has no effect", "mcp.a.headers: has no effect"],
  ],
  [{ ...json({}), "keelson.json": {} }, ["opencode.json: is not read"]],
  [
    markdown("mode: primary\npermission:\n  '*': deny\n  task:\n    general: allow"),
    ['subagent "general" has no tools under "a"'],
  ],
])("warns once of what has no effect (%#)", async (files, warnings) => {
  expect((await load(files)).warnings).toEqual(warnings.map((warning) => expect.stringContaining(warning)))
})

it("CLAUDE.md stands in where there is no AGENTS.md", async () => {
  const files = {
    "../.claude/CLAUDE.md": "<user>",
    "AGENTS.md": "<root>",
    "CLAUDE.md": "<unread>",
    "app/CLAUDE.md": "<app>",
  }
  const { directory, env, load } = scratch(files, {}, "app")
  const reading = Effect.flatMap(Agents, (agents) => agents.instructions(directory))
  const text = await Effect.runPromise(Effect.provide(reading, agentsLayer(await load(), env)))
  expect(text.match(/<\w+>/g)).toEqual(["<user>", "<root>", "<app>"])
})

describe("webfetch", () => {
  it("asks unless a rule says otherwise", async () => {
    const calls = { "webfetch https://docs.test/a": "allow", "webfetch https://other.test/": "ask" }
    const config = await load(json({ permission: { webfetch: { "https://docs.test/*": "allow" } } }))
    expect([judge(config, calls), config.warnings]).toEqual([calls, []])
  })

  it("takes private hosts, and refuses what is none", async () => {
    const webfetch = { allowPrivate: ["localhost:3000", "10.0.0.0/8"] }
    expect((await load(json({ webfetch }))).webfetch).toEqual(webfetch)
    expect(await refusal(json({ webfetch: { allowPrivate: ["*"] } }))).toContain("webfetch.allowPrivate")
  })
})
