import { existsSync } from "node:fs"
import { join } from "node:path"
import { call, FakeProvider, say } from "keelson/testing"
import { expect, it } from "vitest"
import { problemsOf } from "../../acp/serve-world.js"
import { launcher, makeWorld } from "../../cli/world.js"
import { peers } from "./peers.js"

const drive = async (script, decision) => {
  const acpx = join(peers(), ".bin/acpx")
  const provider = await FakeProvider.start(script)
  const world = makeWorld()
  const fake = {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: provider.baseURL, apiKey: "none" },
    models: { main: {} },
  }
  world.write("keelson.json", JSON.stringify({ model: "fake/main", provider: { fake } }))
  const agent = `node ${JSON.stringify(launcher)} acp serve`
  const { stdout } = await world.launch(process.execPath, [
    acpx,
    "--agent",
    agent,
    decision,
    "--format",
    "json",
    "exec",
    "go",
  ]).done
  await provider.close()
  const frames = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
  const promptID = frames.find(({ method }) => method === "session/prompt").id
  const response = frames.findLast(({ id, result }) => id === promptID && result)
  const checked = [...frames.filter(({ method }) => method), response]
  expect(checked.flatMap((frame) => problemsOf(frame, "session/prompt"))).toEqual([])
  const chunks = frames
    .map(({ params }) => params?.update)
    .filter((update) => update?.sessionUpdate === "agent_message_chunk")
  return {
    ...response.result,
    text: chunks.map(({ content }) => content.text).join(""),
    ran: existsSync(join(world.project, "made")),
  }
}

const touch = call("bash", { command: "touch made" })

it("acpx approves a command and reads the reply", async () => {
  expect(await drive([touch, say("Made ", "it.")], "--approve-all")).toEqual({
    stopReason: "end_turn",
    text: "Made it.",
    ran: true,
  })
}, 60_000)

it("acpx denies a command, which cancels the turn", async () => {
  expect(await drive([touch], "--deny-all")).toEqual({ stopReason: "cancelled", text: "", ran: false })
}, 60_000)
