/** Whom the host's code is told that it works for, in a session that its owner has shared. */
import { Schema, Stream } from "effect"
import { open, tool } from "keelson/promise"
import { expect, it, onTestFinished, vi } from "vitest"
import { echo } from "../server/harness.js"

const task = JSON.stringify({ description: "help", prompt: "use look", subagent_type: "helper" })
const model = {
  ...echo,
  stream: (request) =>
    request.messages.at(-1).content[0]?.text === "delegate"
      ? Stream.make(
          { type: "tool-call", callID: "c", name: "task", arguments: task },
          { type: "finish", reason: "tool-calls" },
        )
      : echo.stream(request),
}

const start = async () => {
  const seen = []
  const saw = (name, { user }) => void seen.push(`${name} ${user}`)
  const hookNames = ["beforeModel", "afterModel", "beforeTool", "afterTool", "onReply", "onNotice"]
  const plain = { description: "Does.", input: Schema.Struct({}) }
  const instructions = (context) => (saw("instructions", context), "")
  const keelson = await open({
    model,
    agents: (context) => (
      saw("agents", context),
      [
        { name: "desk", instructions },
        { name: "helper", mode: "subagent", instructions },
      ]
    ),
    tools: [
      tool({
        ...plain,
        name: "look",
        approval: (_, context) => (saw("approval", context), false),
        run: (_, context) => (saw("run", context), "seen"),
      }),
      tool({ ...plain, name: "pay", approval: true, run: () => "paid" }),
      tool({
        ...plain,
        name: "flow",
        workflow: (_, { agent }) => agent("help", { agent: "helper", text: "use look" }),
      }),
    ],
    budget: (context) => saw("budget", context),
    hooks: Object.fromEntries(hookNames.map((name) => [name, (_, context) => saw(name, context)])),
  })
  onTestFinished(() => keelson.close())
  const [ada, bob] = ["ada", "bob"].map((name) => keelson.tenant("acme").user(name))
  const { id } = await ada.create()
  await ada.share(id, ["bob"])
  const heard = (line) => vi.waitFor(() => expect(seen).toContain(line), { timeout: 5000, interval: 5 })
  const everyone = [...hookNames, "agents", "instructions", "approval", "run", "budget"]
  seen.length = 0
  return { ada, bob, id, seen, heard, everyone }
}

it.each([
  ["prompt", (bob, id) => bob.promptAsync(id, "use look")],
  ["subagent", (bob, id) => bob.promptAsync(id, "delegate")],
  ["workflow's subagent", (bob, id) => bob.promptAsync(id, "use flow")],
  ["scheduled prompt", (bob, id) => bob.schedule(id, "delegate", { at: 0 })],
  ["recurring prompt", (bob, id) => bob.schedule(id, "use look", { cron: "* * * * * *" })],
])("all the work of a guest's %s is for the guest", async (_, send) => {
  const { ada, bob, id, seen, heard, everyone } = await start()
  await send(bob, id)
  await heard("onNotice bob")
  expect(new Set(seen)).toEqual(new Set(everyone.map((name) => `${name} bob`)))
  expect(await ada.usage()).toEqual({ tokens: 0, cost: 0 })
})

it("each reply is for the user whom it answers, though another's turn has begun", async () => {
  const { ada, bob, id, seen, heard } = await start()
  await Promise.all([bob.promptAsync(id, "use look"), ada.promptAsync(id, { text: "hello", delivery: "queue" })])
  await heard("onReply ada")
  expect(seen.filter((line) => line.startsWith("onReply"))).toEqual(["onReply bob", "onReply ada"])
})

it("the notice of an approval is for the user who caused it", async () => {
  const { bob, id, heard } = await start()
  await bob.promptAsync(id, "use pay")
  await heard("onNotice bob")
})
