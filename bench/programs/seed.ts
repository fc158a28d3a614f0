/** Fills a database through the real engine, and prints the id of each group's last session. */
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { Engine, type Model, type ModelEvent, Sessions } from "keelson/engine"
import { Sqlite } from "keelson/store"
import { builtinTools } from "keelson/tools"
import { answer, checkedTurn, finish } from "../harness/engine.js"
import { range } from "../harness/numbers.js"
import { programInput } from "../harness/program.js"

interface Group {
  sessions: number
  turns: number
  /** A summary follows every this many turns. */
  summaryEvery?: number
  /** After its turns it is given this many notes of 1 MB. */
  megabytes?: number
  /** It is left waiting for permission to run a command. */
  waits?: boolean
}

export interface Seed {
  database: string
  directory: string
  groups: Group[]
}

const { database, directory, groups } = programInput<Seed>()

const runCommand = "run a command"
const command: ModelEvent = { type: "tool-call", callID: "call_1", name: "bash", arguments: '{"command":"true"}' }
const summary: ModelEvent = { type: "text", text: "".padEnd(2_000, "This is what happened so far. ") }

const stream: Model["stream"] = (request) => {
  const prompt = request.messages.at(-1)?.content[0]
  const text = prompt?.type === "text" ? prompt.text : ""
  return Stream.make(text === runCommand ? command : text.startsWith("turn-") ? answer(request) : summary, finish)
}

const seedSession = Effect.fnUntraced(function* ({ turns, summaryEvery = Infinity, megabytes = 0, waits }: Group) {
  const sessions = yield* Sessions
  const { id } = yield* sessions.create({ title: "seeded", directory })
  for (const turn of range(turns)) {
    if (turn > 0 && turn % summaryEvery === 0) yield* sessions.compact(id)
    yield* checkedTurn(sessions, id, `turn-${turn + 1}-`)
  }
  for (const note of range(megabytes)) {
    yield* sessions.promptAsync(id, { text: `${note} `.padEnd(1_000_000, "One more line of a log. "), noReply: true })
  }
  if (!waits) return id
  yield* sessions.promptAsync(id, { text: runCommand })
  while ((yield* sessions.requests(id)).permissions.length === 0) yield* Effect.sleep(10)
  return id
})

const seedGroups = Effect.forEach(groups, (group) =>
  Effect.map(
    Effect.forEach(range(group.sessions), () => seedSession(group), { concurrency: 128 }),
    (ids) => ids.at(-1),
  ),
)

const engine = Engine.layer({
  models: { providerID: "fake", modelID: "main", stream },
  tools: groups.some(({ waits }) => waits) ? builtinTools() : [],
  storage: Sqlite.layer({ path: database }),
})

console.log(JSON.stringify(await Effect.runPromise(Effect.provide(seedGroups, engine))))
