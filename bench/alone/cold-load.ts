/** The first prompt since a restart, to a session of 2,000 steps against one of 200, with and without summaries. */
import { copyFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { median, range, timed } from "../harness/numbers.js"
import { runProgram } from "../harness/program.js"
import { storedText } from "../harness/api.js"
import { answerTo, type Rig } from "../harness/rig.js"
import { check } from "../harness/wait.js"
import { workload } from "../harness/workload.js"
import type { Seed } from "../programs/seed.js"

const tries = 5

async function prompt({ api }: Rig, id: string): Promise<void> {
  const { status, body } = await api.prompt(id, "turn-0-")
  check(status === 200 && storedText(body) === answerTo("turn-0-"), `a prompt gave ${status}`)
}

async function coldPrompts(rig: Rig, longSteps: number, summaries: { summaryEvery?: number }) {
  const { server } = rig
  const [seeded, database] = [join(server.root, "seeded.db"), join(server.root, "cold.db")]
  const groups = [200, 200, longSteps].map((turns) => ({ sessions: 1, turns, ...summaries }))
  const seed: Seed = { database: seeded, directory: server.project, groups }
  const [spare, short, long] = await runProgram<[string, string, string]>("seed", seed)
  const [shortMs, longMs] = [Array<number>(), Array<number>()]
  for (const attempt of range(tries)) {
    for (const suffix of ["-wal", "-shm"]) rmSync(database + suffix, { force: true })
    copyFileSync(seeded, database)
    await server.start({ KEELSON_DATABASE: database })
    // Another session pays for the code's first use, which would otherwise hide the difference.
    await prompt(rig, spare)
    const prompts = [
      async () => shortMs.push(await timed(() => prompt(rig, short))),
      async () => longMs.push(await timed(() => prompt(rig, long))),
    ]
    for (const send of attempt % 2 ? prompts : prompts.toReversed()) await send()
    await server.kill()
  }
  for (const suffix of ["", "-wal", "-shm"]) rmSync(seeded + suffix, { force: true })
  return [median(shortMs), median(longMs)] as const
}

export const coldLoad = workload({
  units: { short: "ms", long: "ms", growth: "x", whole_short: "ms", whole_long: "ms", whole_growth: "x" },
  // With no summary, the model is sent ten times as much, cold or not. So `whole_growth` has no limit.
  limits: { growth: { atMost: 2 } },
  async run(rig, scaled) {
    const [short, long] = await coldPrompts(rig, scaled(2_000), { summaryEvery: 100 })
    const [whole_short, whole_long] = await coldPrompts(rig, scaled(2_000), {})
    return { short, long, growth: long / short, whole_short, whole_long, whole_growth: whole_long / whole_short }
  },
})
