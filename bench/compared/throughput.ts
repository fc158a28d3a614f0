/** 32 sessions that take turns at once. */
import { range } from "../harness/numbers.js"
import { workload } from "../harness/workload.js"

export const throughput = workload({
  units: { rate: "turns/s", cpu_per_turn: "ms", peak_rss: "MB" },
  targets: { rate: 30, cpu_per_turn: 35, peak_rss: 4 },
  floor: true,
  async run(rig) {
    await rig.startWarm()
    const [sessions, turnsEach] = [32, 5]
    let peak = rig.server.usage().rssMb
    const sampler = setInterval(() => (peak = Math.max(peak, rig.server.usage().rssMb)), 100)
    const converse = async (session: string): Promise<void> => {
      for (const _ of range(turnsEach)) await rig.turn(session)
    }
    const { wallMs, cpuMs } = await rig
      .cost(
        () => rig.sessions(sessions),
        (ids) => Promise.all(ids.map(converse)),
        () => rig.verify(),
      )
      .finally(() => clearInterval(sampler))
    return {
      rate: (sessions * turnsEach * 1000) / wallMs,
      cpu_per_turn: cpuMs / (sessions * turnsEach),
      peak_rss: peak,
    }
  },
})
