/** A report: the commits of a session and its subagents, with the settings that decisions read. */
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import { Intent, ModelRef } from "keelson/protocol"
import type { Commit, StoredCommit } from "../domain/commit.js"
import { SessionEvent } from "../domain/events/session-event.js"
import type { Journal } from "../ports/journal.js"
import { readHead } from "../transcript/scan.js"

const { Array: List, Boolean, Finite, String, Struct, optional } = Schema

/** Each is named one by one, so that no key, address or system prompt can come along. */
const Settings = Struct({
  agents: optional(List(Struct({ name: String, steps: optional(Finite) }))),
  models: optional(
    List(
      Struct({ ...ModelRef.fields, limit: optional(Struct({ context: optional(Finite), output: optional(Finite) })) }),
    ),
  ),
  limits: optional(Schema.Record(String, Finite)),
  control: optional(
    Struct({
      phrases: optional(List(Struct({ phrase: String, intent: Intent }))),
      holds: optional(Boolean),
      judge: optional(Boolean),
    }),
  ),
  retry: optional(
    Struct({ attempts: optional(Finite), fallbacks: optional(List(ModelRef)), parkOnQuota: optional(Boolean) }),
  ),
  compaction: optional(Struct({ auto: Boolean })),
})
export type ReportSettings = typeof Settings.Type

const format = "keelson-report"

const ReportedCommit: Schema.Codec<Commit> = Struct({
  sessionID: String,
  seq: Finite,
  at: Finite,
  events: List(SessionEvent),
})

const Report = Struct({
  format: Schema.Literal(format),
  version: Schema.Literal(1),
  /** The version of keelson that wrote it. */
  keelson: optional(String),
  sessionID: String,
  settings: Settings,
  /** Of the whole family, in the order in which they were stored. */
  commits: List(ReportedCommit),
})
export interface Report extends Schema.Schema.Type<typeof Report> {}

export class BadReport extends Data.TaggedError("BadReport")<{ readonly message: string }> {}

export const readReport = Effect.fnUntraced(function* (
  journal: Journal["Service"],
  sessionID: string,
  settings: ReportSettings = {},
) {
  yield* readHead(journal, sessionID)
  const family = new Set([sessionID])
  const stored: Array<ReadonlyArray<StoredCommit>> = []
  for (const id of family) {
    stored.push(yield* journal.read(id))
    for (const child of yield* journal.children(id)) family.add(child)
  }
  const commits = stored
    .flat()
    .toSorted((a, b) => a.position - b.position)
    .map(({ position: _position, ...commit }) => commit)
  const report: Report = { format, version: 1, sessionID, settings, commits }
  return report
})

const longestComplaint = 400

export const decodeReport = Effect.fnUntraced(function* (json: unknown) {
  const refuse = (message: string) => new BadReport({ message })
  if (!Predicate.hasProperty(json, "format") || json.format !== format) {
    const what = Predicate.hasProperty(json, "messages") ? "an export, which holds no decisions" : "not a report"
    return yield* refuse(`it is ${what}; make one with keelson report SESSION`)
  }
  if (Predicate.hasProperty(json, "version") && Predicate.isNumber(json.version) && json.version > 1)
    return yield* refuse(`it is a report of version ${json.version}, which needs a newer keelson`)
  const report: Report = yield* Effect.mapError(Schema.decodeUnknownEffect(Report)(json), ({ message }) =>
    refuse(`the report is damaged: ${message.slice(0, longestComplaint)}`),
  )
  const latest = new Map<string, number>()
  for (const { sessionID, seq } of report.commits) {
    const due = (latest.get(sessionID) ?? 0) + 1
    if (seq !== due) return yield* refuse(`the report lacks commit ${due} of session ${sessionID}`)
    latest.set(sessionID, seq)
  }
  if (!latest.has(report.sessionID)) return yield* refuse(`the report has no commit of session ${report.sessionID}`)
  return report
})
