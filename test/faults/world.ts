/** The real server on a real database, with a provider that echoes each prompt unless the test holds it back. */
import { readdirSync } from "node:fs"
import { join } from "node:path"
import { FakeProvider, gate, say } from "keelson/testing"
import { expect, onTestFinished } from "vitest"
import { makeWorld } from "../cli/world.js"

const makeProvider = () => {
  const prompts = []
  const held = new Map()
  const echo = ({ last }) => {
    prompts.push(last)
    held.get(last)?.resolve()
    return [...(held.has(last) ? [gate(last)] : []), say(`re: ${last}`)]
  }
  const started = FakeProvider.start({ steps: [], otherwise: echo })
  onTestFinished(async () => (await started).close())
  const hold = (prompt) => {
    held.set(prompt, Promise.withResolvers())
    return { asked: held.get(prompt).promise, release: () => void started.then(({ open }) => open(prompt)) }
  }
  return { started, prompts, hold }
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
  const { started, ...provider } = makeProvider()
  const configured = started.then(({ baseURL }) => {
    const fake = { options: { baseURL }, models: { one: {} } }
    world.write("keelson.json", JSON.stringify({ model: "fake/one", provider: { fake } }))
  })
  const database = join(world.project, "..", "keelson.db")
  const owners = new Set()

  const serve = async () => {
    await configured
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
