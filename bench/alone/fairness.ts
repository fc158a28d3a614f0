/** The slowest turn of other sessions while one streams flat out, and while one sends a 16 MB prompt. */
import { range, timed } from "../harness/numbers.js"
import { runProgram } from "../harness/program.js"
import type { Rig } from "../harness/rig.js"
import { configFor, freePort } from "../harness/server.js"
import { workload } from "../harness/workload.js"
import type { Hog } from "../programs/hog.js"

/** Two bystanders take turns with no pause, so that any stall falls within a turn. */
async function slowestTurn(rig: Rig, during: Promise<unknown>): Promise<number> {
  let [over, slowest] = [false, 0]
  const bystander = async (): Promise<void> => {
    while (!over) {
      let session = ""
      slowest = Math.max(await timed(async () => (session = await rig.api.createSession())), slowest)
      for (const _ of range(10)) slowest = Math.max(await timed(() => rig.turn(session)), slowest)
    }
  }
  await Promise.all([during.finally(() => (over = true)), bystander(), bystander()])
  await rig.verify()
  return slowest
}

export const fairness = workload({
  units: { worst_quiet: "ms", worst_beside_stream: "ms", worst_beside_prompt: "ms" },
  limits: { worst_beside_stream: { atMost: 100 }, worst_beside_prompt: { atMost: 100 } },
  async run(rig, scaled) {
    const port = freePort()
    // The context is large enough for the prompt to be sent whole.
    const models = { main: { limit: { context: 100_000_000, output: 10_000_000 } } }
    const hog = { npm: "@ai-sdk/openai-compatible", options: { baseURL: `http://127.0.0.1:${port}/v1` }, models }
    const config = configFor(rig.model.url)
    rig.server.configure({ ...config, enabled_providers: ["fake", "hog"], provider: { ...config.provider, hog } })
    await rig.startWarm()
    await slowestTurn(rig, Bun.sleep(1_000))
    const beside = (promptBytes: number, deltas: number): Promise<number> =>
      slowestTurn(rig, runProgram("hog", { url: rig.server.url, port, promptBytes, deltas } satisfies Hog))
    return {
      worst_quiet: await slowestTurn(rig, Bun.sleep(1_000)),
      worst_beside_stream: await beside(10, scaled(300_000)),
      // The request around the text must fit the 16 MB limit too.
      worst_beside_prompt: await beside(Math.min(scaled(2 ** 24), 2 ** 24 - 1_024), 1),
    }
  },
})
