import { readFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { expect, it, onTestFinished } from "vitest"
import { serveHttp } from "../tools/mcp-server.js"
import { call, say, worldWith } from "./provider.js"

it("runs the tools of configured MCP servers under the rules, and warns of one that is down", async () => {
  const far = serveHttp()
  onTestFinished(far.stop)
  const variables = ["OWN", "ANTHROPIC_API_KEY"].map((name) => call("near_env", { name }))
  const world = await worldWith(...variables, call("far_echo", { text: "hello" }), say("done"))
  const program = fileURLToPath(new URL("../tools/mcp-server.ts", import.meta.url))
  const mcp = {
    near: { command: [process.execPath, program], environment: { OWN: "mine" } },
    far: { url: far.url, headers: { authorization: "Bearer right" } },
    down: {
      command: ["sh", "-c", "echo refused $API_TOKEN >&2; read line"],
      environment: { API_TOKEN: "tok-0123456789abcdef" },
    },
  }
  const config = JSON.parse(readFileSync(join(world.project, "keelson.json"), "utf8"))
  world.write("keelson.json", JSON.stringify({ ...config, mcp, permission: { far_fail: "deny" } }))

  const { code, stderr } = await world.start(["run", "go"], { env: { ANTHROPIC_API_KEY: "sk-ant-0123456789abcdef" } })
    .done
  expect(code).toBe(0)
  expect(stderr.match(/"down" is unavailable.*refused/g)).toHaveLength(1)
  expect(stderr).not.toContain("0123456789abcdef")
  const { messages, tools } = world.requests.at(-1).raw
  expect(messages.filter(({ role }) => role === "tool").map(({ content }) => content)).toEqual([
    "mine",
    "undefined",
    "hello",
  ])
  expect(tools.map((tool) => tool.function.name).filter((name) => name.endsWith("_fail"))).toEqual(["near_fail"])
})
