/** A recording on disk. */
import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"
import * as Data from "effect/Data"
import * as S from "effect/Schema"
import { Failure, Metadata, Tokens } from "keelson/protocol"

export class RecordingError extends Data.TaggedError("RecordingError")<{ readonly message: string }> {}

export const recordAgain = "To record again, run the test with KEELSON_RECORD=1."

const metadata = S.optional(Metadata)
const words = S.optional(S.String)
const Kind = S.Literals(["text", "reasoning"])
const Event = S.Union([
  S.Struct({ type: Kind, text: S.String }),
  S.Struct({ type: S.Literal("part-end"), kind: Kind, metadata }),
  S.Struct({ type: S.Literal("tool-call"), callID: S.String, name: S.String, arguments: S.String, metadata }),
  S.Struct({
    type: S.Literal("finish"),
    reason: S.Literals(["stop", "tool-calls", "length", "malformed", "other"]),
    tokens: S.optionalKey(Tokens),
  }),
])
const Fault = S.Struct({
  stage: S.Literals(["request", "response", "stream"]),
  transport: S.optional(S.Literals(["unreachable", "certificate", "reset", "silence", "truncated", "malformed"])),
  status: S.optional(S.Finite),
  headers: S.optional(S.Record(S.String, S.String)),
  body: S.optional(S.Unknown),
  code: words,
  detail: words,
})
export const Exchange = S.Struct({
  session: S.Int,
  request: S.Unknown,
  reply: S.Array(Event),
  fault: S.optional(Fault),
  failure: S.optional(Failure),
  aborted: S.optional(S.Boolean),
})
export type Exchange = typeof Exchange.Type

const File = S.Struct({ recording: S.Literal(1), exchanges: S.Array(Exchange) })

const maxBytes = 256 * 1024 * 1024

export const read = (path: string): ReadonlyArray<Exchange> => {
  try {
    if (statSync(path).size > maxBytes) throw new RangeError("it is larger than 256 MiB")
    const json: unknown = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)))
    return S.decodeUnknownSync(File)(json).exchanges
  } catch (error) {
    throw new RecordingError({
      message: `The recording ${path} is missing or damaged: ${String(error)}\n${recordAgain}`,
    })
  }
}

export const write = (path: string, exchanges: ReadonlyArray<Exchange>): void => {
  const draft = `${path}.${process.pid}.tmp`
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(draft, `${JSON.stringify({ recording: 1, exchanges }, null, 2)}\n`)
  renameSync(draft, path)
}
