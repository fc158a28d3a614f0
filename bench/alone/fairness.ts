/** The slowest turn of other sessions while one streams flat out, sends a 16 MB prompt, or is copied at 92 MB. */
import { join } from "node:path"
import { range, timed } from "../harness/numbers.js"
import { runProgram } from "../harness/program.js"
import type { Rig } from "../harness/rig.js"
import { configFor, freePort } from "../harness/server.js"
import { workload } from "../harness/workload.js"
import type { Bulk } from "../programs/bulk.js"
import type { Hog } from "../programs/hog.js"
import type { Seed } from "../programs/seed.js"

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

export const slowestBeside = (rig: Rig, request: Omit<Bulk, "url">): Promise<number> =>
  slowestTurn(rig, runProgram("bulk", { url: rig.server.url, ...request } satisfies Bulk))

const brief = { atMost: 100 }

export const copies = workload({
  units: { worst_beside_fork: "ms", worst_beside_export: "ms", worst_beside_import: "ms" },
  limits: { worst_beside_fork: brief, worst_beside_export: brief, worst_beside_import: brief },
  async run(rig, scaled) {
    const { root, project } = rig.server
    const [database, file, megabytes] = [join(root, "copies.db"), join(root, "export.json"), scaled(92)]
    const groups = [{ sessions: 1, turns: 0, megabytes }]
    const [id] = await runProgram<[string]>("seed", { database, directory: project, groups } satisfies Seed)
    await rig.startWarm({ KEELSON_DATABASE: database })
    await slowestTurn(rig, Bun.sleep(1_000))
    const worst_beside_fork = await slowestBeside(rig, { path: `/session/${id}/fork`, post: true, leastBytes: 1 })
    const leastBytes = megabytes * 1_000_000
    const worst_beside_export = await slowestBeside(rig, { path: `/session/${id}/export`, keep: file, leastBytes })
    await rig.api.call("DELETE", `/session/${id}`)
    const worst_beside_import = await slowestBeside(rig, { path: "/session/import", post: file, leastBytes: 1 })
    return { worst_beside_fork, worst_beside_export, worst_beside_import }
  },
})

export const fairness = workload({
  units: { worst_quiet: "ms", worst_beside_stream: "ms", worst_beside_prompt: "ms" },
  limits: { worst_beside_stream: brief, worst_beside_prompt: brief },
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
