/** Start-up, idle CPU and a reply with 100,000 sessions that wait for permission, against 100. And what listing them costs others. */
import { join } from "node:path"
import { median, range, timed } from "../harness/numbers.js"
import { runProgram } from "../harness/program.js"
import type { Rig } from "../harness/rig.js"
import { configFor } from "../harness/server.js"
import { check, present } from "../harness/wait.js"
import { workload } from "../harness/workload.js"
import type { Seed } from "../programs/seed.js"
import { slowestBeside } from "./fairness.js"

const [tries, replies, idleSeconds] = [3, 30, 10]

async function reply({ api }: Rig, session: string): Promise<number> {
  const { body } = await api.call<Array<{ id: string }>>("GET", `/permission?sessionID=${session}`)
  const { id } = present(body[0], "a waiting request")
  return timed(async () => {
    const { status } = await api.call("POST", `/permission/${id}/reply`, { reply: "reject" })
    check(status === 200, `a reply gave ${status}`)
  })
}

/** Leaves the server running. */
async function costs(rig: Rig, name: string, count: number) {
  const { server, api } = rig
  const database = join(server.root, `${name}.db`)
  const groups = [{ sessions: count, turns: 0, waits: true }]
  await runProgram("seed", { database, directory: server.project, groups } satisfies Seed)
  const starts: number[] = []
  for (const _ of range(tries)) {
    await server.kill()
    // The usual question, for every session's status, has an answer as long as the number that wait.
    starts.push(await timed(() => server.start({ KEELSON_DATABASE: database }, "/session?limit=1")))
  }
  await Bun.sleep(3_000)
  const before = server.usage().cpuMs
  await Bun.sleep(idleSeconds * 1_000)
  // CPU time ticks in 10 ms, and no ticks at all would leave nothing to divide by.
  const idle = Math.max(server.usage().cpuMs - before, 10) / idleSeconds
  const replyMs: number[] = []
  for (const { id } of (await api.call<Array<{ id: string }>>("GET", `/session?limit=${replies}`)).body) {
    replyMs.push(await reply(rig, id))
  }
  return { start: median(starts), idle, reply: median(replyMs) }
}

const twice = { atMost: 2 }
const brief = { atMost: 100 }

export const waiting = workload({
  units: {
    start_few: "ms",
    start_many: "ms",
    start_growth: "x",
    idle_cpu_few: "ms a second",
    idle_cpu_many: "ms a second",
    idle_cpu_growth: "x",
    reply_few: "ms",
    reply_many: "ms",
    reply_growth: "x",
    worst_beside_list: "ms",
    worst_beside_statuses: "ms",
  },
  limits: {
    start_growth: twice,
    idle_cpu_growth: twice,
    reply_growth: twice,
    worst_beside_list: brief,
    worst_beside_statuses: brief,
  },
  async run(rig, scaled) {
    rig.server.configure({ ...configFor(rig.model.url), permission: { bash: "ask" } })
    const count = scaled(100_000)
    const [few, many] = [await costs(rig, "few", 100), await costs(rig, "many", count)]
    const listing = (path: string) => slowestBeside(rig, { path, leastBytes: 50 * (count - replies) })
    await slowestBeside(rig, { path: "/session", leastBytes: 0 })
    return {
      start_few: few.start,
      start_many: many.start,
      start_growth: many.start / few.start,
      idle_cpu_few: few.idle,
      idle_cpu_many: many.idle,
      idle_cpu_growth: many.idle / few.idle,
      reply_few: few.reply,
      reply_many: many.reply,
      reply_growth: many.reply / few.reply,
      worst_beside_list: await listing(`/session?limit=${count}`),
      worst_beside_statuses: await listing("/session/status"),
    }
  },
})
