import { spawn } from "node:child_process"
import { once } from "node:events"
import { expect, it, onTestFinished } from "vitest"
import { makeFaultWorld } from "./world.js"

// A process of its own, so that it can be stopped: a client library would read ahead into its own memory.
const subscribe = `
  const { body } = await fetch(process.argv[1])
  console.log("connected")
  let text = ""
  for await (const chunk of body.pipeThrough(new TextDecoderStream())) text += chunk
  console.log(text.match(/^id: .*/gm).at(-1).slice(4))`

it("a subscriber that never reads is cut off, holds nobody up, and can resume", async () => {
  const server = await makeFaultWorld().serve()
  const stalled = spawn(process.execPath, ["-e", subscribe, `${server.url}/event`])
  onTestFinished(() => void stalled.kill("SIGKILL"))
  await once(stalled.stdout, "data")
  stalled.kill("SIGSTOP")

  const id = await server.create()
  const isLast = ({ properties }) => properties.part?.text === "last"
  const heard = (await server.listen())(isLast)
  // Well over the 8 MB that it may leave unread, plus what the sockets hold.
  for (let megabytes = 0; megabytes < 40; megabytes++) {
    await server.ok("POST", `/session/${id}/prompt_async`, { text: "x".repeat(2 ** 20), noReply: true })
  }
  await server.ok("POST", `/session/${id}/prompt_async`, { text: "last", noReply: true })
  const parts = (events) => events.flatMap(({ properties }) => properties.part?.id ?? [])
  const all = await heard
  expect(parts(all)).toHaveLength(41)

  stalled.kill("SIGCONT")
  const cursor = String(await once(stalled.stdout, "data")).trim()
  const missed = all.slice(all.findLastIndex((event) => event.cursor === cursor) + 1)
  expect(parts(missed).length).toBeGreaterThan(8)
  const resumed = await (await server.listen(`?after=${encodeURIComponent(cursor)}`))(isLast)
  expect(parts(resumed)).toEqual(parts(missed))
})
