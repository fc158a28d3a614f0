/** Checks an export from keelson or OpenCode, and says what of it cannot be kept. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as SchemaIssue from "effect/SchemaIssue"
import * as P from "keelson/protocol"
import { deeperThan } from "../../domain/json.js"
import { type Lost, noteLostFields, tailStartOf, translateMessage } from "./opencode.js"

const { id, title, directory, parentID, agent, model, permission, tenant, key, metadata } = P.SessionInfo.fields

const Envelope = Schema.Struct({
  info: Schema.Struct({ id, title, directory, parentID, agent, model, permission, tenant, key, metadata }),
  messages: Schema.Array(Schema.Unknown),
  todos: Schema.optional(Schema.Array(P.Todo)),
})

const Translated = Schema.Struct({ info: P.MessageInfo, parts: Schema.Array(Schema.UndefinedOr(P.Part)) })

/** How far down an export a tool's own values start. They may be as deep as the limit. */
const envelopeDepth = 8
const mostWarnings = 50

const invalid = (message: string) => new P.InvalidInput({ message: message.slice(0, 1000) })
const formatIssue = SchemaIssue.makeFormatterStandardSchemaV1()

const decoderAt = <A>(schema: Schema.Decoder<A>) => {
  const decode = Schema.decodeUnknownEffect(schema)
  return (value: unknown, root: string) =>
    Effect.mapError(decode(value), ({ issue }) => {
      const { path = [], message = "Unexpected value" } = formatIssue(issue).issues[0] ?? {}
      const steps = path.map((step) => (Predicate.isObject(step) ? step.key : step))
      const field = steps.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`)).join("")
      return invalid(`Not a session export: ${`${root}${field}`.replace(/^\./, "") || "top level"}: ${message}`)
    })
}

const decodeEnvelope = decoderAt(Envelope)
const decodeMessage = decoderAt(Translated)

/** A copy as plain JSON, with no secret in it. */
const storable = (data: unknown, depth: number): Effect.Effect<unknown, P.InvalidInput> =>
  deeperThan(data, depth + envelopeDepth)
    ? invalid(`The export holds a value that is nested over ${depth} levels deep.`)
    : Effect.try({
        try: (): unknown => JSON.parse(JSON.stringify(data)),
        catch: () => invalid("Not a session export: expected JSON."),
      })

const readMessages = Effect.fnUntraced(function* (given: ReadonlyArray<unknown>, lost: Lost) {
  const messages: Array<P.Message> = []
  const places = new Map<string, number>()
  for (const [index, raw] of given.entries()) {
    const translated = translateMessage(raw, lost)
    const decoded = yield* decodeMessage(translated, `messages[${index}]`)
    noteLostFields(translated, decoded, "messages", lost)
    const { info } = decoded
    if (places.has(info.id)) return yield* invalid(`messages[${index}].info.id: an earlier message has the same id.`)
    places.set(info.id, index)

    const parts = decoded.parts.filter(Predicate.isNotUndefined)
    const request = info.role === "assistant" && info.summary ? places.get(info.parentID) : undefined
    const tailID = request === undefined ? undefined : tailStartOf(given[request])
    const tail = tailID === undefined ? undefined : places.get(tailID)
    const kept = tail === undefined ? {} : { kept: messages.slice(tail, request).map((message) => message.info.id) }
    messages.push({ info: { ...info, ...kept }, parts })
  }
  return messages
})

export const readExport = Effect.fnUntraced(function* (given: unknown, depth: number) {
  const losses = new Map<string, number>()
  const lost: Lost = (what) => void losses.set(what, (losses.get(what) ?? 0) + 1)
  const data = yield* storable(given, depth)
  const { info, messages: unchecked, todos = [] } = yield* decodeEnvelope(data, "")
  // Totals and times are worked out again, and `seq` belongs to the database that it came from.
  if (Predicate.hasProperty(data, "info")) noteLostFields(data.info, { ...info, seq: 0 }, "info", lost)
  const messages = yield* readMessages(unchecked, lost)
  const warnings = Array.from(
    losses,
    ([what, count]) => `Left out, with no counterpart in keelson: ${what} (${count}).`,
  )
  return { info, messages, todos, warnings: warnings.slice(0, mostWarnings) }
})
