/** Commits and heads as the JSON text that every SQL journal stores, and the checks made when it is read. */
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import { type CommitRange, Head, SessionEvent, type StoredCommit } from "keelson/engine"
import { titleSearch } from "#internal/engine"
import { Prompt, SessionDamaged } from "keelson/protocol"
import { install } from "./compile-schemas.js"

export interface CommitRow {
  readonly position: number
  readonly sessionID: string
  readonly seq: number
  readonly at: number
  readonly events: string
  readonly fillsPage?: true
}

/** The engine never stores an empty commit, so one that is read back has lost its events. */
const Events = Schema.Array(SessionEvent).check(Schema.isMinLength(1))

/** Every turn passes through these on its way to the disk, which repays compiling them. */
export const compiledSchemas = [Prompt, ...SessionEvent.members, Events, Head].map(({ ast }) => ast)
install(compiledSchemas)

/** The whole union is more than Effect compiles as one guard, and a session uses few of its members. */
const eventGuards = new Map<unknown, (value: unknown) => boolean>(
  SessionEvent.members.map((member) => [member.fields._tag.schema.literal, Schema.is(member)]),
)
const areEvents = (value: unknown) =>
  Array.isArray(value) && value.length > 0 && value.every((event) => eventGuards.get(event?._tag)?.(event))

/** `isValid` is quick. Only what it refuses is decoded, for the schema's account of the fault. */
const jsonText = <A>(schema: Schema.Codec<A>, isValid: (value: unknown) => boolean = Schema.is(schema)) => {
  const decode = Schema.decodeUnknownResult(Schema.fromJsonString(schema))
  /** Throws on a value that could not be read back: storing it would damage its session for good. */
  const encode = (value: A): string => {
    const text = JSON.stringify(value)
    if (!isValid(value)) Result.getOrThrow(decode(text))
    return text
  }
  return { encode, decode }
}

export const EventsText = jsonText(Events, areEvents)
export const HeadText = jsonText(Head)

const damaged = (sessionID: string, fault: string) =>
  new SessionDamaged({ message: `Session ${sessionID} is damaged: ${fault}` })

/** A schema's complaint can quote a whole stored value. */
const brief = (error: Error) => error.message.replace(/\s+/g, " ").slice(0, 200)

export const decodeHead = (sessionID: string, seq: number, text: string): Result.Result<Head, SessionDamaged> =>
  Result.mapError(HeadText.decode(text), (error) =>
    damaged(sessionID, `its head at commit ${seq} cannot be read (${brief(error)})`),
  )

/** Decoding this many takes a few milliseconds. */
export const headsAtOnce = 500

/** For lists, which leave out a head that cannot be read. */
export const decodeHeads = (rows: ReadonlyArray<{ readonly head: string }>): Array<Head> =>
  rows.flatMap(({ head }) => Result.match(HeadText.decode(head), { onSuccess: (one) => [one], onFailure: () => [] }))

/** For the feed of all sessions, which one bad commit must not stop. */
export const decodeOrEmpty = (row: CommitRow): StoredCommit => ({
  ...row,
  events: Result.getOrElse(EventsText.decode(row.events), () => []),
})

/** The lowest and highest `seq` of some commits. It is empty if `last` is below `first`. */
export interface Span {
  readonly first: number
  readonly last: number
}

/** The part of a session's commits that a range asks for. */
export const narrow = (stored: Span, { after = 0, before = Infinity, limit = Infinity, newestFirst }: CommitRange) => {
  const first = Math.max(stored.first, after + 1)
  const last = Math.min(stored.last, before - 1)
  return newestFirst
    ? { first: Math.max(first, last - limit + 1), last }
    : { first, last: Math.min(last, first + limit - 1) }
}

/** The part of a range that was read: all of it, unless `rows` filled their page first. */
export const spanRead = (stored: Span, range: CommitRange, rows: ReadonlyArray<CommitRow>): Span =>
  narrow(stored, rows.some(({ fillsPage }) => fillsPage) ? { ...range, limit: rows.length } : range)

/** Decodes `rows`, which must be every commit of `span`, oldest first. */
export const decodeSpan = (
  sessionID: string,
  span: Span,
  rows: ReadonlyArray<CommitRow>,
): Result.Result<Array<StoredCommit>, SessionDamaged> => {
  const commits: Array<StoredCommit> = []
  for (let seq = span.first; seq <= span.last; seq++) {
    const row = rows[seq - span.first]
    if (row?.seq !== seq) return Result.fail(damaged(sessionID, `commit ${seq} is missing`))
    const events = EventsText.decode(row.events)
    if (Result.isFailure(events)) {
      return Result.fail(damaged(sessionID, `commit ${seq} cannot be read (${brief(events.failure)})`))
    }
    commits.push({ ...row, events: events.success })
  }
  return Result.succeed(commits)
}

/** A database only narrows a search. This decides it. */
export const holding = (search: string | undefined, heads: ReadonlyArray<Head>): ReadonlyArray<Head> => {
  if (search === undefined) return heads
  const { matches } = titleSearch(search)
  return heads.filter(({ info }) => matches(info.title))
}
