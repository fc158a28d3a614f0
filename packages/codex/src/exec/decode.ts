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

/** The bytes may be split anywhere, and a line may be of any length. */
export const decodeCodexEvents = <E, R>(bytes: Stream.Stream<Uint8Array, E, R>): Stream.Stream<CodexEvent, E, R> =>
  Stream.decodeText(bytes).pipe(Stream.splitLines, Stream.map(decodeCodexLine), Stream.filter(Predicate.isNotUndefined))
