import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { call, hang, refuse, say, worldWith } from "./provider.js"
import { makeWorld } from "./world.js"

const configure = (world, change) => {
  const config = JSON.parse(readFileSync(join(world.project, "keelson.json"), "utf8"))
  world.write("keelson.json", JSON.stringify({ ...config, ...change(config) }))
}

const post = (url, body) => fetch(url, { method: "POST", body: JSON.stringify(body) })

it("an address beyond loopback needs a password", async () => {
  expect(await makeWorld().keelson("serve", "--hostname", "0.0.0.0", "--port", "0")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^keelson: .*KEELSON_SERVER_PASSWORD.*\n$/),
  })
})

it("origins, hosts and limits are as the config sets them", async () => {
  const world = await worldWith(hang)
  configure(world, () => ({
    server: { allowedOrigins: ["https://app.test"], allowedHosts: ["proxy.test"] },
    limits: { requestBytes: 500, jsonDepth: 4, waitingInputs: 1 },
  }))
  const { url } = await world.serve()
  const callers = [
    { origin: "https://app.test" },
    { host: "proxy.test" },
    { origin: "https://x.test" },
    { host: "x.test" },
  ]
  const replies = await Promise.all(callers.map((headers) => fetch(`${url}/session`, { headers })))
  expect(replies.map(({ status }) => status)).toEqual([200, 200, 403, 403])

  const { id } = await (await post(`${url}/session`, {})).json()
  const prompt = async (text, extra = {}) => {
    const reply = await post(`${url}/session/${id}/prompt_async`, { parts: [{ type: "text", text }], ...extra })
    return `${reply.status} ${await reply.text()}`
  }
  expect(await prompt("x".repeat(500))).toMatch(/^413 .*500 bytes/)
  expect(await prompt("go", { deep: [[[[]]]] })).toMatch(/^400 .*4 levels/)
  expect(await prompt("go")).toBe("204 ")
  expect(await prompt("more")).toMatch(/^429 /)
})

it("no secret is served, logged or stored, though a tool prints the config and the provider echoes a key", async () => {
  const secrets = ["hush-key-1", "hush-header-2", 'hush"mcp-header', "hush-mcp-env-4"]
  const world = await worldWith(
    call("bash", { command: "cat keelson.json; env" }),
    refuse(400, "bad", secrets.join(" ")),
  )
  configure(world, ({ provider: { fake } }) => ({
    permission: "allow",
    provider: {
      fake: { ...fake, options: { ...fake.options, apiKey: secrets[0], headers: { "x-team": secrets[1] } } },
    },
    mcp: {
      far: { enabled: false, url: fake.options.baseURL, headers: { "x-tenant": secrets[2] } },
      near: { enabled: false, command: ["true"], environment: { DSN: secrets[3], MODE: "production" } },
    },
  }))
  const env = { KEELSON_SERVER_PASSWORD: "hush-password", OTEL_EXPORTER_OTLP_HEADERS: "x-id=hush-collector" }
  const server = await world.serve({ env })
  const run = await world.start(["run", "--attach", server.url, "go"], { env }).done
  const [{ id }] = await world.sessions()
  const headers = { authorization: `Basic ${btoa("opencode:hush-password")}` }
  const paths = ["config", "config/providers", "provider", "agent", "metrics", `session/${id}/message`]
  const served = await Promise.all(
    paths.map(async (path) => (await fetch(`${server.url}/${path}`, { headers })).text()),
  )
  server.child.kill("SIGTERM")
  const log = await server.done
  const data = join(world.project, "../.local/share/keelson")
  const files = readdirSync(data, { withFileTypes: true }).filter((entry) => entry.isFile())
  const stored = files.map(({ name }) => readFileSync(join(data, name), "latin1")).join("")
  expect(stored).toContain("production")
  expect(
    JSON.stringify([run, log, served, stored, world.requests.map(({ raw }) => raw)]).match(/hush.{0,20}/g),
  ).toBeNull()
})

it("the user's and the project's AGENTS.md reach the model, however they are encoded", async () => {
  const world = await worldWith(say("done"))
  const folder = join(world.project, "../.config/keelson")
  mkdirSync(folder, { recursive: true })
  writeFileSync(join(folder, "AGENTS.md"), Buffer.from("\uFEFF用中文回答\r\n", "utf16le"))
  world.write("AGENTS.md", "\uFEFFUse tabs.\r\n")
  await world.keelson("run", "go")
  expect(world.requests[0].raw.messages[0].content).toMatch(/AGENTS\.md:\n用中文回答\n[^]*AGENTS\.md:\nUse tabs\./)
})

it("a fallback model from the config answers when the first is out of credit", async () => {
  const world = await worldWith(refuse(429, "insufficient_quota", "You exceeded your current quota"), say("spare"))
  configure(world, ({ provider: { fake } }) => ({
    provider: { fake: { ...fake, models: { one: {}, two: {} } } },
    retry: { fallback: ["fake/two"] },
  }))
  expect(await world.keelson("run", "go")).toMatchObject({ code: 0, stdout: "spare\n" })
  expect(world.requests.map(({ model }) => model)).toEqual(["one", "two"])
})
