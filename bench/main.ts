/**
 * Runs the same work on a server and on its peer, checks that it was really done, and compares the cost.
 * Exits 1 if a workload fails. A figure that misses its target is only reported. Needs Linux, for /proc.
 */
import { existsSync } from "node:fs"
import { join, resolve } from "node:path"
import { parseArgs } from "node:util"
import { cluster } from "./alone/cluster.js"
import { coldLoad } from "./alone/cold-load.js"
import { disk } from "./alone/disk.js"
import { copies, fairness } from "./alone/fairness.js"
import { inProcess, streamTextOnBun, streamTextOnNode } from "./alone/in-process.js"
import { longSession } from "./alone/long-session.js"
import { manySessions } from "./alone/many-sessions.js"
import { manyStreams } from "./alone/many-streams.js"
import { realistic } from "./alone/realistic.js"
import { soak } from "./alone/soak.js"
import { waiting } from "./alone/waiting.js"
import { wideReply } from "./alone/wide-reply.js"
import { crowd } from "./compared/crowd.js"
import { history } from "./compared/history.js"
import { latency } from "./compared/latency.js"
import { start } from "./compared/start.js"
import { stream } from "./compared/stream.js"
import { throughput } from "./compared/throughput.js"
import { tools } from "./compared/tools.js"
import { range } from "./harness/numbers.js"
import { programCommand } from "./harness/program.js"
import type { Workload } from "./harness/workload.js"
import { measure } from "./measure.js"
import { medianOf, type Result, type Row, rowsOf, table } from "./report.js"

const compared: Record<string, Workload> = { start, latency, throughput, tools, stream, history, crowd }
const alone: Record<string, Workload> = {
  "stream-text-bun": streamTextOnBun,
  "stream-text-node": streamTextOnNode,
  "in-process": inProcess,
  "many-streams": manyStreams,
  "many-sessions": manySessions,
  "long-session": longSession,
  "cold-load": coldLoad,
  "wide-reply": wideReply,
  waiting,
  copies,
  disk,
  realistic,
  soak,
  fairness,
  cluster,
}
const workloads = new Map(Object.entries({ ...compared, ...alone }))

function refuse(reason: string): never {
  console.error(`${reason}
usage: npm run bench -- [--server CMD] [--peer CMD] [--floor] [--only a,b] [--runs N] [--scale X] [--json]
workloads: ${[...workloads.keys()].join(", ")}`)
  process.exit(2)
}

function readOptions() {
  const [text, flag] = [{ type: "string" }, { type: "boolean" }] as const
  try {
    return parseArgs({
      options: { server: text, peer: text, only: text, runs: text, scale: text, floor: flag, json: flag },
    }).values
  } catch (error) {
    return refuse(error instanceof Error ? error.message : String(error))
  }
}

/** Servers run in a scratch project, so relative paths are resolved first. */
const words = (command: string): string[] =>
  command
    .split(" ")
    .filter(Boolean)
    .map((word) => (word.includes("/") && existsSync(word) ? resolve(word) : word))

const options = readOptions()
const scale = Number(options.scale ?? 1)
if (!(Number.isFinite(scale) && scale > 0)) refuse(`--scale must be a number above 0, not "${options.scale}".`)
const runs = Number(options.runs ?? 1)
if (!(Number.isInteger(runs) && runs > 0)) refuse(`--runs must be a whole number above 0, not "${options.runs}".`)
const chosen = (options.only?.split(",") ?? [...workloads.keys()]).map(
  (name) => [name, workloads.get(name) ?? refuse(`There is no workload "${name}".`)] as const,
)
const server = options.server ? words(options.server) : ["node", join(import.meta.dir, "..", "bin", "keelson.mjs")]

const rows: Array<[string, Row]> = []
for (const [name, each] of chosen) {
  if (each.skip) {
    console.error(`${name} is skipped: ${each.skip}`)
    continue
  }
  const on = async (side: string, command: string[]): Promise<Result> => {
    const began = performance.now()
    const result = await measure(command, each, scale)
    const failure = typeof result === "string" ? `, ${result}` : ""
    console.error(`${name} on the ${side}: ${((performance.now() - began) / 1000).toFixed(1)} s${failure}`)
    if (failure) process.exitCode = 1
    return result
  }
  const sides = [
    { side: "server", command: server, results: [] as Result[] },
    ...(options.peer && name in compared ? [{ side: "peer", command: words(options.peer), results: [] }] : []),
    ...(options.floor && each.floor ? [{ side: "floor", command: programCommand("floor"), results: [] }] : []),
  ]
  // The sides take turns at going first, since a machine's speed drifts.
  for (const run of range(runs))
    for (const { side, command, results } of run % 2 === 0 ? sides : sides.toReversed())
      results.push(await on(side, command))
  rows.push(...rowsOf(name, each, Object.fromEntries(sides.map(({ side, results }) => [side, medianOf(results)]))))
}
if (scale !== 1) console.error(`Sizes are scaled by ${scale}. Targets and limits are meant for full scale.`)
console.log(options.json ? JSON.stringify(Object.fromEntries(rows), null, 2) : table(rows))
process.exit()
