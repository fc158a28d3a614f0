import * as Effect from "effect/Effect"
import { assertReplays, simulate } from "keelson/testing"
import { expect, it } from "vitest"

const runs = Number(process.env.REPLAY_RUNS ?? 80)
const settings = {
  models: ["main", "other"].map((modelID) => ({ providerID: "simulated", modelID, limit: { context: 100_000 } })),
}

/** Each session's commits, up to the first that was stored although its append failed or was cut off. */
const record = async (seed) => {
  const stored = []
  const journal = (disk) => ({
    ...disk,
    append: (append) => Effect.tap(disk.append(append), () => Effect.sync(() => stored.push(append.commit))),
  })
  await Effect.runPromise(simulate({ seed, journal }))
  return [...Map.groupBy(stored, ({ sessionID }) => sessionID).values()]
    .map((commits) => commits.toSorted((a, b) => a.seq - b.seq).filter(({ seq }, index) => seq === index + 1))
    .filter((commits) => commits.length > 0)
}

it("replays simulated sessions with no difference", { timeout: 120_000 }, async () => {
  const differences = []
  let same = 0
  for (let seed = 1; seed <= runs; seed++) {
    for (const commits of await record(seed)) {
      const report = { format: "keelson-report", version: 1, sessionID: commits[0].sessionID, settings, commits }
      await assertReplays(JSON.parse(JSON.stringify(report))).then(
        (replayed) => (same += replayed.same),
        (error) => differences.push(`Seed ${seed}: ${error.message}`),
      )
    }
  }
  expect(differences).toEqual([])
  expect(same).toBeGreaterThan(runs * 5)
})
