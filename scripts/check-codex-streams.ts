/** `check-codex-streams.ts DIR`: every line of every recorded `codex exec --json` stream there must decode as a known event. */
import { createReadStream, existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { Effect, Stream } from "effect"
import { codexVersion, decodeCodexEvents } from "../packages/codex/src/exec/index.js"

const folder = process.argv[2] ?? ""
const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".jsonl")) : []
if (names.length === 0) {
  console.error("Name a folder that holds .jsonl files.")
  process.exit(2)
}

const faults: Array<string> = []
let total = 0
for (const name of names) {
  const path = join(folder, name)
  const bytes = Stream.fromAsyncIterable<Uint8Array, string>(createReadStream(path), String)
  const events = await Effect.runPromise(Stream.runCollect(decodeCodexEvents(bytes)))
  const lines = readFileSync(path, "utf8").match(/^.*\S/gm)?.length ?? 0
  if (events.length !== lines) faults.push(`${name}: ${lines} lines gave ${events.length} events`)
  for (const { type, raw } of events) if (type === "unknown") faults.push(`${name}: kept raw: ${raw}`)
  total += events.length
}

for (const fault of faults) console.error(fault)
console.log(`${names.length} streams, ${total} events, ${faults.length} faults, as Codex ${codexVersion}`)
process.exitCode = faults.length === 0 ? 0 : 1
