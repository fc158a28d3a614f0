import { existsSync } from "node:fs"
import { join } from "node:path"
import { Effect } from "effect"
import { Agents, Models, Sessions } from "keelson/engine"
import { call, FakeProvider, say } from "keelson/testing"
import { expect, it } from "vitest"
import { agentsLayer } from "../../packages/host/src/layers/agents.js"
import { hostLayer } from "../../packages/host/src/layers/engine.js"
import { modelsLayer } from "../../packages/host/src/layers/models.js"
import { load, local, scratch } from "./scratch.js"

const modelsOf = async (file) =>
  Effect.runSync(Effect.provide(Models.use(Effect.succeed), modelsLayer(await load({ "keelson.json": file }))))

it("the demo model answers when there is no provider", async () => {
  expect((await modelsOf({})).default).toEqual({ providerID: "demo", modelID: "scripted" })
})

it("a provider that lists models accepts only those, and one that lists none accepts any", async () => {
  const main = { limit: { context: 100, output: 0 }, cost: { input: 1, output: 2, cache_read: 0.5 } }
  const provider = { listed: { ...local, models: { main } }, open: { options: local.options } }
  const models = await modelsOf({ model: "open/a/b", provider })
  expect(models.all.map(({ modelID }) => modelID)).toEqual(["a/b", "main"])
  expect(models.all[1]).toMatchObject({
    limit: { context: 100, output: undefined },
    prices: { input: 1, output: 2, cacheRead: 0.5 },
  })
  const found = ["listed", "open", "gone", "toString"].map(
    (providerID) => models.find({ providerID, modelID: "x" })?.modelID,
  )
  expect(found).toEqual([undefined, "x", undefined, undefined])
})

it("instructions are the AGENTS.md files and then the named ones, each once", async () => {
  const files = {
    "keelson.json": { instructions: ["rules/*.md", "AGENTS.md", "gone.md"] },
    "../.config/keelson/AGENTS.md": "<user>",
    "AGENTS.md": "<root>",
    "app/AGENTS.md": "<app>",
    "rules/b.md": "<b>",
    "rules/a.md": "<a>",
  }
  const project = scratch(files, {}, "app")
  const reading = Agents.use((agents) => agents.instructions(project.directory))
  const text = await Effect.runPromise(Effect.provide(reading, agentsLayer(await project.load(), project.env)))
  expect(text.match(/<\w+>/g)).toEqual(["<user>", "<root>", "<app>", "<a>", "<b>"])
})

it("a host runs a prompt with the configured provider, agent, rules and database", async () => {
  await using provider = await FakeProvider.start([call("bash", { command: "echo [$MINE] [$PLAIN]" }), say("done")])
  const { requests, baseURL } = provider
  const fast = { id: "real-name", options: { reasoningEffort: "low" }, headers: { "x-team": "blue" } }
  const file = {
    provider: { local: { options: { baseURL, apiKey: "{env:MINE}" }, models: { fast } } },
    default_agent: "reviewer",
    agent: { reviewer: { prompt: "You review." } },
    permission: { bash: "allow" },
  }
  const project = scratch(
    { "keelson.json": file },
    { MINE: "long-secret", PLAIN: "seen", PATH: process.env.PATH ?? "" },
  )
  const prompting = Effect.gen(function* () {
    const sessions = yield* Sessions
    const { id } = yield* sessions.create({ directory: project.directory })
    const { messageID } = yield* sessions.promptAsync(id, { text: "go" })
    return yield* sessions.settled(id, messageID)
  })
  const settlement = await Effect.runPromise(Effect.provide(prompting, hostLayer(await project.load(), project)))
  expect(settlement._tag).toBe("Answered")
  const { headers, raw: body } = requests[1]!
  expect([headers.authorization, headers["x-team"]]).toEqual(["Bearer long-secret", "blue"])
  expect(body).toMatchObject({ model: "real-name", reasoning_effort: "low" })
  expect(body.messages[0].content).toContain("You review.")
  expect(body.messages.at(-1).content).toContain("[] [seen]")
  expect(existsSync(join(project.home, ".local/share/keelson"))).toBe(true)
})
