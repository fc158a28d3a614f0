/** From launching the server to the end of its first turn. */
import { timed } from "../harness/numbers.js"
import { workload } from "../harness/workload.js"

export const start = workload({
  units: { first_turn: "ms", cpu: "ms", rss: "MB" },
  targets: { first_turn: 10 },
  async run(rig) {
    const first_turn = await timed(async () => {
      await rig.server.start()
      await rig.turn(await rig.api.createSession())
    })
    const { cpuMs, rssMb } = rig.server.usage()
    await rig.verify()
    return { first_turn, cpu: cpuMs, rss: rssMb }
  },
})
