/** What each call costs in a reply of 1,000 calls and in one of 8,000, in this process and on a database in memory. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { Engine, type Model, type ModelEvent, Sessions, Tool } from "keelson/engine"
import { Sqlite } from "keelson/store"
import { finish } from "../harness/engine.js"
import { range, timed } from "../harness/numbers.js"
import { check } from "../harness/wait.js"
import { workload } from "../harness/workload.js"

async function msForEach(calls: number): Promise<number> {
  let ran = 0
  const count = Tool.make({
    name: "count",
    description: "Counts.",
    input: Schema.Struct({ number: Schema.Finite }),
    parallel: true,
    run: () => Effect.sync(() => ++ran),
  })
  const call = (number: number): ModelEvent => ({
    type: "tool-call",
    callID: `call_${number}`,
    name: count.name,
    arguments: JSON.stringify({ number }),
  })
  const stream: Model["stream"] = () =>
    Stream.fromArray<ModelEvent>([
      ...(ran === 0 ? range(calls).map(call) : [{ type: "text", text: "Done." } as const]),
      finish,
    ])
  const models = { providerID: "fake", modelID: "main", stream }
  const engine = Engine.layer({ models, tools: [count], storage: Sqlite.layer({ path: ":memory:" }) })
  const turn = Sessions.use((sessions) =>
    Effect.flatMap(sessions.create(), ({ id }) => sessions.prompt(id, { text: "Count." })),
  )
  const ms = await timed(() => Effect.runPromise(Effect.provide(turn, engine)))
  check(ran === calls, `${ran} of ${calls} calls ran`)
  return ms / calls
}

export const wideReply = workload({
  units: { call_of_1000: "ms", call_of_8000: "ms", growth: "x" },
  limits: { growth: { atMost: 2 } },
  async run(_, scaled) {
    // The first pass warms the code up.
    await msForEach(scaled(4_000))
    const [few, many] = [await msForEach(scaled(1_000)), await msForEach(scaled(8_000))]
    return { call_of_1000: few, call_of_8000: many, growth: many / few }
  },
})
