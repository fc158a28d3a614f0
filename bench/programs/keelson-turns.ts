/** Prints keelson's turns a second in process, with every commit synced. */
import * as ManagedRuntime from "effect/ManagedRuntime"
import * as Stream from "effect/Stream"
import { Sessions } from "keelson/engine"
import { textOf } from "keelson/protocol"
import { finish, answer, engineOn } from "../harness/engine.js"
import { programInput } from "../harness/program.js"
import { type Conversation, type Rounds, turnRate } from "../harness/turn-rate.js"

const { database, rounds } = programInput<Rounds>()
let calls = 0
const runtime = ManagedRuntime.make(
  engineOn(database, (request) => {
    calls++
    return Stream.make(answer(request), finish)
  }),
)
const sessions = await runtime.runPromise(Sessions)

async function create(): Promise<Conversation> {
  const { id } = await runtime.runPromise(sessions.create({ title: "check" }))
  return {
    turn: (text) => runtime.runPromise(sessions.prompt(id, { text })),
    stored: async () => (await runtime.runPromise(sessions.messages(id))).messages.map((message) => textOf(message)),
  }
}

console.log(await turnRate(rounds, create, () => calls))
await runtime.dispose()
