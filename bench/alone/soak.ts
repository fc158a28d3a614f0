/** 50,000 turns with subscribers coming and going: memory after the warm-up, against memory at the end. */
import { range, median } from "../harness/numbers.js"
import type { Rig } from "../harness/rig.js"
import { until } from "../harness/wait.js"
import { workload } from "../harness/workload.js"

const [sessionsEach, turnsEach] = [25, 10]

/** One subscriber hears the whole round. Others join for a turn, and hang up in the midst of the traffic. */
async function round(rig: Rig): Promise<void> {
  const steady = await rig.api.events()
  const converse = async (session: string, index: number): Promise<void> => {
    for (const turn of range(turnsEach)) {
      const passing = turn === index ? await rig.api.events() : undefined
      await rig.turn(session)
      passing?.close()
    }
  }
  await Promise.all((await rig.sessions(sessionsEach)).map(converse))
  const ended = (): number => steady.seen.filter(({ type }) => type === "session.idle").length
  await until("the subscriber to hear every turn end", () => ended() >= sessionsEach * turnsEach).finally(steady.close)
  await rig.verify()
}

export const soak = workload({
  units: { rss_warm: "MB", rss_end: "MB", growth: "x" },
  limits: { growth: { atMost: 1.1 } },
  async run(rig, scaled) {
    await rig.startWarm()
    const fifth = Math.ceil(scaled(50_000) / (sessionsEach * turnsEach * 5))
    const rss: number[] = []
    for (const _ of range(fifth * 5)) {
      await round(rig)
      rss.push(rig.server.usage().rssMb)
    }
    // The first fifth is the warm-up. Medians smooth out the collector's rise and fall.
    const [rss_warm, rss_end] = [median(rss.slice(fifth, fifth * 2)), median(rss.slice(-fifth))]
    return { rss_warm, rss_end, growth: rss_end / rss_warm }
  },
})
