/** Start-up, idle CPU and a reply with 100,000 sessions that wait for permission, against 100. And what listing them costs others. */
import { join } from "node:path"
import { Api } from "../harness/api.js"
import { median, range, timed } from "../harness/numbers.js"
import { runProgram } from "../harness/program.js"
import type { Rig } from "../harness/rig.js"
import { configFor } from "../harness/server.js"
import { check, present } from "../harness/wait.js"
import { workload } from "../harness/workload.js"
import type { Seed } from "../programs/seed.js"
import { slowestBeside } from "./fairness.js"

const [tries, replies, idleSeconds] = [5, 30, 10]

/** The usual question at start, for every session's status, has an answer as long as the number that wait. */
const firstPage = "/session?limit=1"

async function reply(api: Api, session: string): Promise<number> {
  const { body } = await api.call<Array<{ id: string }>>("GET", `/permission?sessionID=${session}`)
  const { id } = present(body[0], "a waiting request")
  return timed(async () => {
    const { status } = await api.call("POST", `/permission/${id}/reply`, { reply: "reject" })
    check(status === 200, `a reply gave ${status}`)
  })
}

async function seeded({ server }: Rig, name: string, count: number) {
  const database = join(server.root, `${name}.db`)
  const groups = [{ sessions: count, turns: 0, waits: true }]
  await runProgram("seed", { database, directory: server.project, groups } satisfies Seed)
  const env = { KEELSON_DATABASE: database }
  const host = server.sibling()
  return { env, host, api: new Api(host.url), starts: Array<number>(), replies: Array<number>() }
}

/** The two servers take turns, so that whatever else the machine does falls on both. */
async function costs(rig: Rig, count: number) {
  const both = [await seeded(rig, "few", 100), await seeded(rig, "many", count)] as const
  for (const _ of range(tries)) {
    for (const { host, env, starts } of both) {
      await host.kill()
      starts.push(await timed(() => host.start(env, firstPage)))
    }
  }
  await Bun.sleep(3_000)
  const before = both.map(({ host }) => host.usage().cpuMs)
  await Bun.sleep(idleSeconds * 1_000)
  // CPU time ticks in 10 ms, and no ticks at all would leave nothing to divide by.
  const idle = both.map(({ host }, side) => Math.max(host.usage().cpuMs - (before[side] ?? 0), 10) / idleSeconds)
  const pages = await Promise.all(both.map(({ api }) => api.call<Array<{ id: string }>>("GET", "/session")))
  for (const index of range(replies)) {
    for (const [side, { api, replies: ms }] of both.entries()) {
      ms.push(await reply(api, present(pages[side]?.body[index], "a waiting session").id))
    }
  }
  for (const { host } of both) await host.kill()
  const figures = (side: 0 | 1) => ({
    start: median(both[side].starts),
    idle: idle[side] ?? NaN,
    reply: median(both[side].replies),
  })
  return { few: figures(0), many: figures(1), env: both[1].env }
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
    const { few, many, env } = await costs(rig, count)
    await rig.server.start(env, firstPage)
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
