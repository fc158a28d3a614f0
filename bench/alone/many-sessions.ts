/** Start-up and the list's first page with 100,000 stored sessions, against 100. One session in ten has a turn. */
import { join } from "node:path"
import { range, median, timed } from "../harness/numbers.js"
import { runProgram } from "../harness/program.js"
import type { Rig } from "../harness/rig.js"
import { check } from "../harness/wait.js"
import { workload } from "../harness/workload.js"
import type { Seed } from "../programs/seed.js"

const [tries, page] = [5, 50]

async function seeded({ server }: Rig, name: string, count: number) {
  const database = join(server.root, `${name}.db`)
  const used = Math.ceil(count / 10)
  const groups = [
    { sessions: count - used, turns: 0 },
    { sessions: used, turns: 1 },
  ]
  await runProgram("seed", { database, directory: server.project, groups } satisfies Seed)
  return { database, count, starts: Array<number>(), lists: Array<number>() }
}

export const manySessions = workload({
  units: { start_few: "ms", start_many: "ms", start_growth: "x", list_few: "ms", list_many: "ms", list_growth: "x" },
  limits: { start_growth: { atMost: 2 }, list_growth: { atMost: 2 } },
  async run(rig, scaled) {
    const [few, many] = [await seeded(rig, "few", 100), await seeded(rig, "many", scaled(100_000))]
    for (const _ of range(tries)) {
      for (const { database, count, starts, lists } of [few, many]) {
        starts.push(await timed(() => rig.server.start({ KEELSON_DATABASE: database })))
        lists.push(
          await timed(async () => {
            const { body } = await rig.api.call<unknown[]>("GET", `/session?limit=${page}`)
            check(body.length === Math.min(page, count), `the first page holds ${body.length} sessions`)
          }),
        )
        await rig.server.kill()
      }
    }
    const [start_few, start_many, list_few, list_many] = [
      median(few.starts),
      median(many.starts),
      median(few.lists),
      median(many.lists),
    ]
    return {
      start_few,
      start_many,
      start_growth: start_many / start_few,
      list_few,
      list_many,
      list_growth: list_many / list_few,
    }
  },
})
