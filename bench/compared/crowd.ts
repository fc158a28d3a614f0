/** 200 sessions that stream at once. */
import { timed } from "../harness/numbers.js"
import { until } from "../harness/wait.js"
import { workload } from "../harness/workload.js"

export const crowd = workload({
  units: { all_streaming: "ms", cpu_per_session: "ms", rss_per_session: "MB", rss: "MB" },
  targets: { all_streaming: 15 },
  async run(rig, scaled) {
    await rig.startWarm()
    const { api, server } = rig
    const size = scaled(200)
    const release = rig.holdReplies()
    const events = await api.events()
    // Lets the warm-up's garbage go before the memory baseline.
    await Bun.sleep(2_000)
    const before = server.usage()
    const sessions = await rig.sessions(size)
    const streaming = (): number =>
      new Set(events.seen.filter((e) => e.type === "message.part.delta").map((e) => e.properties.sessionID)).size
    const all_streaming = await timed(async () => {
      await Promise.all(sessions.map((session) => api.promptAsync(session, rig.nextPrompt(session))))
      await until(`${size} sessions to stream at once`, () => streaming() === size, 90_000)
    }).finally(events.close)
    const { cpuMs } = server.usage()
    await Bun.sleep(2_000)
    const { rssMb } = server.usage()
    release()
    for (const session of sessions) await api.idle(session, 60_000)
    await rig.verify()
    return {
      all_streaming,
      cpu_per_session: (cpuMs - before.cpuMs) / size,
      rss_per_session: (rssMb - before.rssMb) / size,
      rss: rssMb,
    }
  },
})
