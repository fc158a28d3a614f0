/** The real server on a real database, with a provider that echoes each prompt unless the test holds it back. */
import { readdirSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished } from "vitest"
import { makeWorld } from "../cli/world.js"

const frame = (delta, finish_reason = null) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`

const textOf = (content) => (typeof content === "string" ? content : content.map(({ text }) => text).join(""))

const makeProvider = () => {
  const prompts = []
  const gates = new Map()
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    fetch: async (request) => {
      const prompt = textOf((await request.json()).messages.at(-1).content)
      prompts.push(prompt)
      gates.get(prompt)?.asked.resolve()
      await gates.get(prompt)?.released.promise
      const body = `${frame({ content: `re: ${prompt}` })}${frame({}, "stop")}data: [DONE]\n\n`
      return new Response(body, { headers: { "content-type": "text/event-stream" } })
    },
  })
  onTestFinished(() => void server.stop(true))
  const hold = (prompt) => {
    const gate = { asked: Promise.withResolvers(), released: Promise.withResolvers() }
    gates.set(prompt, gate)
    return { asked: gate.asked.promise, release: gate.released.resolve }
  }
  return { baseURL: `${server.url.origin}/v1`, prompts, hold }
}

/** Gives a function that reads events up to the first that `holds`, and returns them all. */
const listen = async (url) => {
  const reader = (await fetch(url)).body.pipeThrough(new TextDecoderStream()).getReader()
  const frames = [""]
  return async (holds) => {
    const events = []
    while (events.length === 0 || !holds(events.at(-1))) {
      while (frames.length === 1) {
        const { done, value } = await reader.read()
        if (done) throw new Error("The event stream ended.")
        frames.push(...(frames.pop() + value).split("\n\n"))
      }
      const [, cursor, data] = /^(?:id: (.*)\n)?data: (.*)$/.exec(frames.shift())
      events.push({ ...JSON.parse(data), cursor })
    }
    return events
  }
}

const clientOf = (url) => {
  const send = async (method, path, body?) => {
    const response = await fetch(url + path, { method, body: body && JSON.stringify(body) })
    const text = await response.text()
    const json = text ? JSON.parse(text) : undefined
    return { status: response.status, json, tag: json?.data?.tag, outcome: response.headers.get("keelson-outcome") }
  }
  const ok = async (method, path, body?) => {
    const { status, json } = await send(method, path, body)
    expect(status, `${method} ${path}: ${JSON.stringify(json?.data)}`).toBeLessThan(300)
    return json
  }
  return {
    send,
    ok,
    listen: (query = "") => listen(`${url}/event${query}`),
    create: async () => (await ok("POST", "/session", {})).id,
    prompt: (id, text, messageID?) => send("POST", `/session/${id}/prompt_async`, { text, messageID }),
    turn: (id, text) => ok("POST", `/session/${id}/message`, { text }),
    settled: async (id, messageID) => (await ok("GET", `/session/${id}/input/${messageID}?wait=true`)).settlement._tag,
    transcript: async (id) =>
      (await ok("GET", `/session/${id}/message`)).map(({ parts }) => parts.map(({ text }) => text ?? "").join("")),
  }
}

export const makeFaultWorld = () => {
  const world = makeWorld()
  const { baseURL, ...provider } = makeProvider()
  const fake = { options: { baseURL }, models: { one: {} } }
  world.write("keelson.json", JSON.stringify({ model: "fake/one", provider: { fake } }))
  const database = join(world.project, "..", "keelson.db")
  const owners = new Set()

  const serve = async () => {
    const { url, done } = await world.serve({ env: { KEELSON_DATABASE: database } })
    // The launcher's child is the server, and its lock file is named for its pid.
    const owner = readdirSync(`${database}-owners`).find((name) => !owners.has(name))
    owners.add(owner)
    const pid = Number(owner.split("-").at(-2))
    const crash = async () => {
      process.kill(pid, "SIGKILL")
      await done
    }
    return { ...clientOf(url), url, pid, crash }
  }
  return { ...provider, database, serve }
}
