/** A configured host whose default agent is an outside one. Each `run` is a new start on the same database. */
import { execFileSync } from "node:child_process"
import { join } from "node:path"
import { Effect, Stream } from "effect"
import { Sessions } from "keelson/engine"
import { textOf } from "keelson/protocol"
import { hostLayer } from "../../packages/host/src/layers/engine.js"
import { scratch } from "../config/scratch.js"

export const outsideHost = (agent, variables = {}) => {
  const config = { default_agent: "outside", agent: { outside: agent } }
  const { directory, home, env, load } = scratch({ "keelson.json": config }, { PATH: process.env.PATH, ...variables })
  const database = join(home, "sessions.db")
  let id
  const run = async (story) => {
    const program = Effect.gen(function* () {
      const sessions = yield* Sessions
      id ??= (yield* sessions.create({ directory })).id
      const events = yield* sessions.subscribe()
      const send = (text) => sessions.promptAsync(id, { text })
      const ending = Effect.fnUntraced(function* ({ messageID }) {
        const settled = yield* sessions.settled(id, messageID)
        const last = (yield* sessions.messages(id)).messages.findLast(({ info }) => info.role === "assistant")
        return { ...settled, text: last && textOf(last), parts: last?.parts }
      })
      const hear = (holds) => events.pipe(Stream.filter(holds), Stream.runHead)
      return yield* story({ sessions, id, send, ending, hear, ask: (text) => Effect.flatMap(send(text), ending) })
    })
    const layer = hostLayer(await load(), { directory, env, database })
    return Effect.runPromise(program.pipe(Effect.scoped, Effect.provide(layer)))
  }
  const main = join(import.meta.dirname, "../../bin/keelson.mjs")
  return {
    run,
    ask: (text) => run((session) => session.ask(text)),
    inspect: () =>
      execFileSync(process.execPath, [main, "inspect", id], { env: { ...env, KEELSON_DATABASE: database } }).toString(),
  }
}
