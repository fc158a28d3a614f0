/** The engine as a library, beside the AI SDK's loop, pi-durable and Mastra. Each runs under Bun, in its own process. */
import { join } from "node:path"
import { median, range } from "../harness/numbers.js"
import { install } from "../harness/peers.js"
import { runProgram } from "../harness/program.js"
import { workload } from "../harness/workload.js"

/** The closest pair runs by turns, so that a busy moment on the host does not decide between them. */
const pairs = 5

export const inProcess = workload({
  units: {
    rate: "turns/s",
    ai_sdk_rate: "turns/s",
    pi_durable_rate: "turns/s",
    mastra_rate: "turns/s",
    ai_sdk_ratio: "x",
    ratio: "x",
  },
  limits: { ai_sdk_ratio: { atLeast: 1 }, ratio: { atLeast: 3 } },
  async run({ server }, scaled) {
    const pi = install("@earendil-works/pi-durable@1.6.1")
    const mastra = install("@mastra/core@1.85.0", "@mastra/libsql@1.31.1", "@mastra/memory@1.41.2")
    const rateOf = (name: string, rounds: number, folder?: string) =>
      runProgram<number>(`${name}-turns`, {
        database: join(server.root, `${crypto.randomUUID()}.db`),
        rounds: scaled(rounds),
        folder,
      })
    const [own, sdk]: [number[], number[]] = [[], []]
    for (const _ of range(pairs)) {
      own.push(await rateOf("keelson", 30))
      sdk.push(await rateOf("ai-sdk", 30))
    }
    const [rate, ai_sdk_rate] = [median(own), median(sdk)]
    const pi_durable_rate = await rateOf("pi", 10, pi)
    const mastra_rate = await rateOf("mastra", 3, mastra)
    const ratios = { ai_sdk_ratio: rate / ai_sdk_rate, ratio: rate / pi_durable_rate }
    return { rate, ai_sdk_rate, pi_durable_rate, mastra_rate, ...ratios }
  },
})
