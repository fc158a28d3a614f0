/** 2,000 sessions that stream at once, and how much of their heap is left once they are idle. */
import { join } from "node:path"
import { timed } from "../harness/numbers.js"
import { runProgram } from "../harness/program.js"
import { until } from "../harness/wait.js"
import { workload } from "../harness/workload.js"
import type { Heaps } from "../programs/idle-heap.js"

export const manyStreams = workload({
  units: { all_streaming: "ms", peak_rss: "MB", heap_streaming: "MB", heap_idle: "MB", heap_kept: "%" },
  limits: { peak_rss: { atMost: 500 }, heap_kept: { atMost: 10 } },
  async run(rig, scaled) {
    const { api, server } = rig
    const size = scaled(2_000)
    await rig.startWarm()
    const release = rig.holdReplies()
    const sessions = await rig.sessions(size)
    const events = await api.events()
    const streaming = (): number =>
      new Set(events.seen.filter((e) => e.type === "message.part.delta").map((e) => e.properties.sessionID)).size
    let peak_rss = 0
    const sampler = setInterval(() => (peak_rss = Math.max(peak_rss, server.usage().rssMb)), 100).unref()
    const all_streaming = await timed(async () => {
      await Promise.all(sessions.map((session) => api.promptAsync(session, rig.nextPrompt(session))))
      await until(`${size} sessions to stream at once`, () => streaming() === size, 30_000)
    })
    await Bun.sleep(1_000)
    clearInterval(sampler)
    events.close()
    release()
    for (const session of sessions) await api.idle(session, 60_000)
    await rig.verify()
    await server.kill()
    // Resident memory is slow to fall, so this half reads the heap of an engine in process.
    const heaps = await runProgram<Heaps>("idle-heap", { database: join(server.root, "idle.db"), size })
    return {
      all_streaming,
      peak_rss,
      heap_streaming: heaps.streaming,
      heap_idle: heaps.idle,
      heap_kept: (100 * heaps.idle) / heaps.streaming,
    }
  },
})
