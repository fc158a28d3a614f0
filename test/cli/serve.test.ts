import { describe, expect, it } from "vitest"
import { hang, say, worldWith } from "./provider.js"
import { makeWorld } from "./world.js"

describe("keelson serve", () => {
  it("names the demo model as a script, and gives a command that works when pasted", async () => {
    const world = makeWorld()
    const { banner } = await world.serve()
    expect(banner).toMatch(/Model: demo\/.*script[^]*OPENAI_API_KEY/)
    const pasted = await world.launch("sh", ["-c", banner.trim().split("\n").at(-1)]).done
    expect(pasted).toMatchObject({ code: 0, stdout: expect.stringContaining("Hello") })
  })

  it("asks for the password that it was given", async () => {
    const world = makeWorld()
    const env = { KEELSON_SERVER_PASSWORD: "sésame 芝麻" }
    const args = ["run", "--attach", (await world.serve({ env })).url, "hello"]
    expect(await world.start(args).done).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("KEELSON_SERVER_PASSWORD"),
    })
    expect((await world.start(args, { env }).done).code).toBe(0)
  })

  it.each(["SIGTERM", "SIGINT"])(
    "shuts down on %s without aborting, and a client follows the run across the restart",
    async (signal) => {
      const world = await worldWith(hang, say("recovered"))
      const server = await world.serve()
      const client = world.start(["run", "--attach", server.url, "go"])
      await world.called(1)
      server.child.kill(signal)
      expect(await server.done).toMatchObject({ code: 0, stderr: "" })
      world.start(["serve", "--port", new URL(server.url).port])
      expect(await client.done).toMatchObject({ code: 0, stdout: "recovered\n" })
      expect(await world.timeline()).toContainEqual(expect.objectContaining({ _tag: "Recovered", after: "shutdown" }))
    },
  )

  it("recovers from a crash, and a client drops the text that was lost with it", async () => {
    const world = await worldWith(hang, say("recovered"))
    const server = await world.serve()
    const events = (await fetch(`${server.url}/event`)).body.pipeThrough(new TextDecoderStream())
    const client = world.start(["run", "--attach", server.url, "go"])
    for await (const text of events) if (text.includes("Working")) break
    server.child.kill("SIGKILL")
    await server.done
    world.start(["serve", "--port", new URL(server.url).port])
    expect(await client.done).toMatchObject({ code: 0, stdout: "recovered\n" })
  })

  it("leaves an unfinished run alone when its port is taken, as acp serve does", async () => {
    const world = await worldWith(hang, say("recovered"))
    const server = await world.serve()
    const post = (path, body) => fetch(server.url + path, { method: "POST", body: JSON.stringify(body) })
    const { id } = await (await post("/session", {})).json()
    await post(`/session/${id}/prompt_async`, { text: "go" })
    await world.called(1)
    server.child.kill("SIGTERM")
    await server.done
    using squatter = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response() })
    const port = String(squatter.port)
    const starts = await Promise.all([
      world.keelson("serve", "--port", port),
      world.keelson("acp", "serve", "--listen", port),
    ])
    for (const start of starts)
      expect(start).toMatchObject({ code: 1, stderr: expect.stringContaining("Cannot listen") })
    const { timeline } = JSON.parse((await world.keelson("inspect", id, "--json")).stdout)
    expect(timeline).not.toContainEqual(expect.objectContaining({ _tag: "Recovered" }))
  })

  it("says on one line that its port is taken, or that its config is bad", async () => {
    const world = makeWorld()
    const { port } = new URL((await world.serve()).url)
    expect(await world.keelson("serve", "--port", port)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(`^keelson: .*${port}.*\n$`),
    })
    world.write("keelson.json", "{")
    expect(await world.keelson("serve", "--port", "0")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^keelson: .*keelson\.json.*\n$/),
    })
  })

  it("is reported as out of reach once it has stopped", async () => {
    const world = makeWorld()
    const server = await world.serve()
    server.child.kill("SIGTERM")
    await server.done
    expect(await world.keelson("run", "--attach", server.url, "go")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(`^keelson: Cannot reach ${server.url}.*\n$`),
    })
  })
})
