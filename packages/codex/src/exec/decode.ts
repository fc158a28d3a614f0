/** Turns the output of `codex exec --json` into events. No input makes it fail. */
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { type CodexEvent, KnownEvent } from "./events.js"

const parseJson = Option.liftThrowable((text: string): unknown => JSON.parse(text))
const decodeKnown = Schema.decodeUnknownOption(KnownEvent)

/** Gives nothing for a line that is blank or is not JSON. */
export const decodeCodexLine = (line: string): CodexEvent | undefined => {
  // Files that were joined have a byte order mark at the start of each.
  const raw = line.startsWith("\uFEFF") ? line.slice(1) : line
  const json = parseJson(raw)
  if (Option.isNone(json)) return undefined
  const known = Predicate.isObject(json.value) ? decodeKnown({ ...json.value, raw }) : Option.none()
  return Option.getOrElse(known, (): CodexEvent => ({ type: "unknown", raw }))
}

const longestLine = 64 * 1024 * 1024
const keptOfLongLine = 1000

/** Leaves out what takes a line over the limit. `before` is the length of the line that the chunk continues. */
const withinLimit = (before: number, chunk: string): readonly [number, ReadonlyArray<string>] => {
  const pieces = chunk.split("\n")
  const kept = pieces.map((piece, index) => piece.slice(0, Math.max(0, longestLine + 1 - (index === 0 ? before : 0))))
  return [(pieces.length === 1 ? before : 0) + (pieces.at(-1)?.length ?? 0), [kept.join("\n")]]
}

const decodeOrCut = (line: string): CodexEvent | undefined =>
  line.length > longestLine ? { type: "unknown", raw: line.slice(0, keptOfLongLine) } : decodeCodexLine(line)

/** The bytes may be split anywhere. */
export const decodeCodexEvents = <E, R>(bytes: Stream.Stream<Uint8Array, E, R>): Stream.Stream<CodexEvent, E, R> =>
  Stream.decodeText(bytes).pipe(
    Stream.mapAccum(() => 0, withinLimit),
    Stream.splitLines,
    Stream.map(decodeOrCut),
    Stream.filter(Predicate.isNotUndefined),
  )
