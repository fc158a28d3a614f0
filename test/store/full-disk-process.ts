/** Fills the small disk that it is given through a server, deletes a session, and prints what it saw. */
import { join } from "node:path"
import { Effect, Logger } from "effect"
import { Engine } from "keelson/engine"
import { Server } from "keelson/server"
import { Sqlite } from "keelson/store"
import { echo } from "../server/harness.js"

const fillAndDelete = async (url: string) => {
  const send = (method: string, path: string, body?: unknown) =>
    fetch(url + path, Object.assign({ method }, { body: JSON.stringify(body) }))
  const create = async () => JSON.parse(await (await send("POST", "/session")).text()).id
  const note = async (id: string) =>
    (await send("POST", `/session/${id}/message`, { text: "words ".repeat(20_000), noReply: true })).status
  const ready = async () => (await send("GET", "/global/ready")).status

  const [large, kept] = [await create(), await create()]
  const before = await ready()
  let refused = 200
  while (refused < 300) refused = await note(large)
  const whenFull = await ready()
  const deleted = (await send("DELETE", `/session/${large}`)).status
  const after = await ready()
  let stored = 0
  while (stored < 60 && (await note(kept)) < 300) stored++
  return { before, refused, whenFull, deleted, after, stored }
}

const logs: Array<string> = []
const storage = Sqlite.layer({ path: join(process.argv[2] ?? "", "keelson.db") })
const seen = await Server.use(({ url }) => Effect.promise(() => fillAndDelete(url))).pipe(
  Effect.provide(Server.layerWith({ port: 0, version: "1" }, Engine.layer({ models: echo, storage }))),
  Effect.provide(Logger.layer([Logger.make(({ message }) => void logs.push(String(message)))])),
  Effect.runPromise,
)
console.log(JSON.stringify({ ...seen, logs }))
