/** Prints keelson's turns a second in process, with every commit synced. */
import * as ManagedRuntime from "effect/ManagedRuntime"
import { Engine, Sessions } from "keelson/engine"
import { textOf } from "keelson/protocol"
import { Sqlite } from "keelson/store"
import { programInput } from "../harness/program.js"
import { SdkModel } from "../harness/sdk-model.js"
import { type Conversation, type Rounds, turnRate } from "../harness/turn-rate.js"

const { database, rounds } = programInput<Rounds>()
const model = new SdkModel()
const runtime = ManagedRuntime.make(Engine.layer({ models: model, storage: Sqlite.layer({ path: database }) }))
const sessions = await runtime.runPromise(Sessions)

async function create(): Promise<Conversation> {
  const { id } = await runtime.runPromise(sessions.create({ title: "check" }))
  return {
    turn: (text) => runtime.runPromise(sessions.prompt(id, { text })),
    stored: async () => (await runtime.runPromise(sessions.messages(id))).messages.map((message) => textOf(message)),
  }
}

console.log(await turnRate(rounds, create, () => model.calls))
await runtime.dispose()
