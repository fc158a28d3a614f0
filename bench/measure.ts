/** Runs one workload on a fresh server and a model that answers at once. */
import { FakeModel } from "./harness/model.js"
import { Rig } from "./harness/rig.js"
import { configFor, Server } from "./harness/server.js"
import type { Workload } from "./harness/workload.js"

const workloadLimitMs = 600_000

/** The metrics, or the reason why there are none. */
export async function measure(
  command: string[],
  chosen: Workload,
  scale: number,
): Promise<Record<string, number> | string> {
  const model = await FakeModel.start()
  const server = new Server(command, configFor(model.url))
  // The server has its own process group, so it would outlive an interrupt.
  const interrupted = (): void => void server.dispose().then(() => process.exit(130))
  process.once("SIGINT", interrupted).once("SIGTERM", interrupted)
  const overdue = Promise.withResolvers<string>()
  const timer = setTimeout(overdue.resolve, workloadLimitMs, `failed: not done in ${workloadLimitMs / 1000} s`)
  try {
    return await Promise.race([chosen.run(new Rig(server, model), (size) => Math.ceil(size * scale)), overdue.promise])
  } catch (error) {
    return `failed: ${error instanceof Error ? error.message : String(error)}`
  } finally {
    clearTimeout(timer)
    process.off("SIGINT", interrupted).off("SIGTERM", interrupted)
    await server.dispose()
    model.stop()
  }
}
