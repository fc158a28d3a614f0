import { join } from "node:path"
import { Effect } from "effect"
import { describe, expect, it, onTestFinished } from "vitest"
import { FakeProvider, fail, hang, say } from "keelson/testing"
import { outsideHost } from "../../acp/backend-host.js"
import { makeWorld } from "../../cli/world.js"
import { codexHome } from "./codex-home.js"
import { peers } from "./peers.js"

/** Both agents also ask their model for titles, so replies follow the prompt, and not the order of calls. */
const fakeModel = async () => {
  const hanging = Promise.withResolvers()
  const reply = (request) => {
    const marks = JSON.stringify(request.messages).match(/@@\w+/g) ?? []
    if (marks.at(-1) === "@@fail") return fail("InvalidRequest")
    if (!JSON.stringify(request.messages.at(-1)).includes("@@hang"))
      return say(`heard ${[...new Set(marks)].join(" ").replaceAll("@", "")}`)
    hanging.resolve()
    return hang()
  }
  const provider = await FakeProvider.start(Array(50).fill(reply), { strict: false })
  // The script has steps to spare.
  onTestFinished(() => provider.close().catch(() => {}))
  return { baseURL: provider.baseURL, hanging: hanging.promise }
}

const agents = {
  "codex-acp": (baseURL) => ({
    backend: {
      type: "acp",
      command: ["node", join(peers(), "@agentclientprotocol/codex-acp/dist/index.js")],
      mode: "read-only",
      environment: codexHome(baseURL).env,
    },
  }),
  opencode: (baseURL) => {
    const fake = { npm: "@ai-sdk/openai-compatible", options: { baseURL, apiKey: "none" }, models: { a: {}, b: {} } }
    const environment = {
      HOME: codexHome(baseURL).home,
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_CONFIG_CONTENT: JSON.stringify({ model: "fake/a", provider: { fake } }),
    }
    return { model: "fake/b", backend: { type: "acp", command: [join(peers(), ".bin/opencode"), "acp"], environment } }
  },
}

const failures = {
  "codex-acp": { rule: "false-success", undiagnosed: true },
  opencode: { code: "-32603", detailCode: "APIError" },
}

describe.each(Object.keys(agents))("%s", (name) => {
  it("takes two turns across a restart, a redirect and a failure", { timeout: 180_000 }, async () => {
    const model = await fakeModel()
    const host = outsideHost(agents[name](model.baseURL))
    expect(await host.ask("@@one")).toMatchObject({ _tag: "Answered", text: "heard one" })
    expect(await host.ask("@@two")).toMatchObject({ _tag: "Answered", text: "heard one two" })
    const [first, second] = await host.run(
      Effect.fnUntraced(function* ({ send, ask, ending }) {
        const sent = yield* send("@@hang")
        yield* Effect.promise(() => model.hanging)
        const redirect = yield* ask("stop, do @@three instead")
        return [yield* ending(sent), redirect]
      }),
    )
    expect(first._tag).toBe("Superseded")
    expect(second).toMatchObject({ _tag: "Answered", text: expect.stringMatching(/^heard one two.* three$/) })
    expect(await host.ask("@@fail")).toMatchObject({ text: "", failure: { stage: "prompt", ...failures[name] } })
  })

  it("passes keelson acp check", { timeout: 180_000 }, async () => {
    const { command, environment } = agents[name]((await fakeModel()).baseURL).backend
    const agent = ["--cmd", command[0], ...command.slice(1).map((word) => `--args=${word}`)]
    const check = makeWorld(environment).keelson("acp", "check", ...agent, "--cancel-prompt", "@@hang")
    // This model calls no tool, so the two permission stages can only warn.
    expect(await check).toMatchObject({ code: 0, stdout: expect.stringContaining("5 passed, 2 warned, 0 failed") })
  })
})
