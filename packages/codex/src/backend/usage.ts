/** One turn's tokens. Codex prints only a thread's running total, so the total before the turn is read from its records. */
import { createReadStream } from "node:fs"
import { readdir } from "node:fs/promises"
import { homedir } from "node:os"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import type { Tokens } from "keelson/protocol"
import { CodexUsage } from "../exec/events.js"
import { countsOf, type TokenCounts } from "../exec/neutral.js"
import type { Environment } from "./process.js"

const nothingUsed: CodexUsage = { input_tokens: 0, output_tokens: 0 }

const decodeRecord = Schema.decodeUnknownEffect(
  Schema.fromJsonString(
    Schema.Struct({ payload: Schema.Struct({ info: Schema.Struct({ total_token_usage: CodexUsage }) }) }),
  ),
)

const lastTotal = Effect.fnUntraced(function* (path: string) {
  const line = yield* Stream.fromAsyncIterable<string, unknown>(createReadStream(path, "utf8"), (error) => error).pipe(
    Stream.splitLines,
    Stream.filter((record) => record.includes('"total_token_usage":')),
    Stream.runLast,
  )
  return Option.isNone(line) ? nothingUsed : (yield* decodeRecord(line.value)).payload.info.total_token_usage
})

/** Gives nothing if the thread's record cannot be found or read: no count is better than a wrong one. */
export const usageSoFar = Effect.fnUntraced(
  function* (thread: string | undefined, env: Environment) {
    if (thread === undefined) return nothingUsed
    const folder = join(env.CODEX_HOME ?? join(env.HOME ?? homedir(), ".codex"), "sessions")
    const names = yield* Effect.tryPromise(() => readdir(folder, { recursive: true }))
    const name = names.find((each) => each.endsWith(`-${thread}.jsonl`))
    return name === undefined ? undefined : yield* lastTotal(join(folder, name))
  },
  Effect.orElseSucceed(() => undefined),
)

export const tokensSince = (before: CodexUsage, after: CodexUsage): Tokens | undefined => {
  const [from, to] = [countsOf(before), countsOf(after)]
  if (to.input < from.input || to.output < from.output) return undefined
  const used = (kind: keyof TokenCounts) => Math.max(0, to[kind] - from[kind])
  return {
    input: Math.max(0, used("input") - used("cacheRead") - used("cacheWrite")),
    output: Math.max(0, used("output") - used("reasoning")),
    reasoning: used("reasoning"),
    cache: { read: used("cacheRead"), write: used("cacheWrite") },
  }
}
