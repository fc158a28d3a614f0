/** How long one turn takes on a quiet server. */
import { range, percentile, timed } from "../harness/numbers.js"
import { until } from "../harness/wait.js"
import { workload } from "../harness/workload.js"

export const latency = workload({
  units: { to_model_p50: "ms", to_model_p95: "ms", turn_p50: "ms", turn_p95: "ms" },
  targets: { to_model_p50: 10, turn_p50: 10 },
  floor: true,
  async run(rig) {
    await rig.startWarm()
    const toModel: number[] = []
    const turns: number[] = []
    for (const session of await rig.sessions(10)) {
      for (const _ of range(5)) turns.push(await timed(() => rig.turn(session)))
    }
    for (const session of await rig.sessions(10)) {
      for (const _ of range(5)) {
        const index = rig.model.calls.length
        const sent = performance.now()
        await rig.api.promptAsync(session, rig.nextPrompt(session))
        toModel.push((await until("the model call", () => rig.model.calls[index])).at - sent)
        await rig.api.idle(session)
      }
    }
    await rig.verify()
    return {
      to_model_p50: percentile(toModel, 0.5),
      to_model_p95: percentile(toModel, 0.95),
      turn_p50: percentile(turns, 0.5),
      turn_p95: percentile(turns, 0.95),
    }
  },
})
