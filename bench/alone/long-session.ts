/** The newest page of a 10,000-turn session against that of a 100-turn one, each the first read since a restart. */
import { join } from "node:path"
import { type Message, storedText } from "../harness/api.js"
import { range, median, timed } from "../harness/numbers.js"
import { runProgram } from "../harness/program.js"
import { answerTo, type Rig } from "../harness/rig.js"
import { check } from "../harness/wait.js"
import { workload } from "../harness/workload.js"
import type { Seed } from "../programs/seed.js"

const [tries, page, shortTurns] = [5, 50, 100]

async function open({ api }: Rig, route: string, id: string, turns: number): Promise<void> {
  const { status, body } = await api.call<Message[] | { messages: Message[] }>(
    "GET",
    `/session/${id}/${route}?limit=${page}`,
  )
  check(status === 200, `GET ${route} gave ${status}`)
  const messages = Array.isArray(body) ? body : body.messages
  check(messages.length === Math.min(page, turns * 2), `the page holds ${messages.length} messages`)
  check(storedText(messages.at(-1)) === answerTo(`turn-${turns}-`), "the page does not end with the newest answer")
}

export const longSession = workload({
  units: {
    page_short: "ms",
    page_long: "ms",
    page_growth: "x",
    snapshot_short: "ms",
    snapshot_long: "ms",
    snapshot_growth: "x",
  },
  limits: { page_growth: { atMost: 2 }, snapshot_growth: { atMost: 2 } },
  async run(rig, scaled) {
    const { server } = rig
    const [database, longTurns] = [join(server.root, "long.db"), scaled(10_000)]
    const groups = [shortTurns, shortTurns, longTurns].map((turns) => ({ sessions: 1, turns }))
    const [spare, short, long] = await runProgram<[string, string, string]>("seed", {
      database,
      directory: server.project,
      groups,
    } satisfies Seed)
    const cold = async (route: string): Promise<[number, number]> => {
      const shortMs: number[] = []
      const longMs: number[] = []
      for (const attempt of range(tries)) {
        await server.start({ KEELSON_DATABASE: database })
        // Another session pays for the route's first use, which would otherwise hide the difference.
        await open(rig, route, spare, shortTurns)
        const reads = [
          async () => shortMs.push(await timed(() => open(rig, route, short, shortTurns))),
          async () => longMs.push(await timed(() => open(rig, route, long, longTurns))),
        ]
        for (const read of attempt % 2 ? reads : reads.toReversed()) await read()
        await server.kill()
      }
      return [median(shortMs), median(longMs)]
    }
    const [page_short, page_long] = await cold("message")
    const [snapshot_short, snapshot_long] = await cold("snapshot")
    return {
      page_short,
      page_long,
      page_growth: page_long / page_short,
      snapshot_short,
      snapshot_long,
      snapshot_growth: snapshot_long / snapshot_short,
    }
  },
})
