/** Fills a database through the real engine, and prints the id of each group's last session. */
import * as Effect from "effect/Effect"
import { Sessions } from "keelson/engine"
import { engineOn, checkedTurn } from "../harness/engine.js"
import { range } from "../harness/numbers.js"
import { programInput } from "../harness/program.js"

export interface Seed {
  database: string
  directory: string
  groups: Array<{ sessions: number; turns: number }>
}

const { database, directory, groups } = programInput<Seed>()

const seedSession = Effect.fnUntraced(function* (turns: number) {
  const sessions = yield* Sessions
  const { id } = yield* sessions.create({ title: "seeded", directory })
  for (const turn of range(turns)) yield* checkedTurn(sessions, id, `turn-${turn + 1}-`)
  return id
})

const seedGroups = Effect.forEach(groups, ({ sessions, turns }) =>
  Effect.map(
    Effect.forEach(range(sessions), () => seedSession(turns), { concurrency: 128 }),
    (ids) => ids.at(-1),
  ),
)

console.log(JSON.stringify(await Effect.runPromise(Effect.provide(seedGroups, engineOn(database)))))
