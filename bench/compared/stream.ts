/** One reply of 20,000 deltas, heard by a subscriber. */
import { storedText } from "../harness/api.js"
import { range } from "../harness/numbers.js"
import { until, check } from "../harness/wait.js"
import { workload } from "../harness/workload.js"

export const stream = workload({
  units: { wall: "ms", cpu: "ms" },
  targets: { cpu: 25 },
  async run(rig, scaled) {
    await rig.startWarm()
    const { api, model } = rig
    const prepare = async (count: number) => {
      const deltas = range(count).map((index) => `w${index},`)
      model.play((_, reply) => {
        for (const delta of deltas) reply.text(delta)
        reply.done()
      })
      return { text: deltas.join(""), session: await api.createSession(), events: await api.events() }
    }
    type Prepared = Awaited<ReturnType<typeof prepare>>
    const heard = ({ events }: Prepared): string =>
      events.seen.map((e) => (e.type === "message.part.delta" ? e.properties.delta : "")).join("")
    const turn = async (prepared: Prepared): Promise<void> => {
      await api.prompt(prepared.session, "talk")
      await until(
        "the subscriber to get the whole text",
        () => heard(prepared).length >= prepared.text.length,
        30_000,
      ).finally(prepared.events.close)
    }
    const verify = async (prepared: Prepared): Promise<void> => {
      check(model.calls.length === 1, `one reply made ${model.calls.length} model calls`)
      check(
        storedText((await api.messages(prepared.session)).at(-1)) === prepared.text,
        "the stored text differs from the model's",
      )
      check(heard(prepared) === prepared.text, "the deltas do not add up to the stored text")
    }
    await turn(await prepare(2_000))
    const { wallMs, cpuMs } = await rig.cost(() => prepare(scaled(20_000)), turn, verify)
    return { wall: wallMs, cpu: cpuMs }
  },
})
