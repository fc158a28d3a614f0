/** Reads a file of labelled messages, one JSON object a line. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import * as Schema from "effect/Schema"
import * as SchemaIssue from "effect/SchemaIssue"
import { ConfigError, UserFile } from "keelson/host"
import { Intent, Metadata } from "keelson/protocol"

/** Exported tables spell an empty cell as null. */
const maybe = <S extends Schema.Top>(schema: S) => Schema.optional(Schema.NullOr(schema))

const Line = Schema.Struct({
  text: Schema.String,
  intent: Intent,
  /** Whether the person wants the running work stopped now. */
  cancel: maybe(Schema.Literals(["must", "never", "either"])),
  busy: maybe(Schema.Boolean),
  request: maybe(Schema.String),
  todos: maybe(Schema.Array(Schema.String)),
  call: maybe(Schema.Struct({ tool: Schema.String, input: Metadata })),
})

export type Labelled = Omit<typeof Line.Type, "busy"> & { readonly line: number; readonly busy: boolean }

const decode = Schema.decodeUnknownResult(Line)
const mostNamed = 5

const explain = ({ issue }: Schema.SchemaError): string => {
  const [first] = SchemaIssue.makeFormatterStandardSchemaV1()(issue).issues
  const field = first?.path?.filter((step) => typeof step !== "object").join(".")
  return `${field ? `${field}: ` : ""}${first?.message}`
}

const parse = (text: string, line: number) =>
  Result.gen(function* () {
    const json = yield* Result.try({ try: (): unknown => JSON.parse(text), catch: () => "expected one JSON object" })
    const fields = yield* Result.mapError(decode(json), explain)
    // A `cancel` label is about running work, so it implies some.
    const labelled: Labelled = { ...fields, line, busy: fields.busy ?? Boolean(fields.cancel) }
    return { labelled, unread: Object.keys(Object(json)).filter((key) => !Object.hasOwn(Line.fields, key)) }
  }).pipe(Result.mapError((problem) => `line ${line}: ${problem}`))

/** One bad line refuses the file, since a score of the rest would pass for a score of the whole. */
export const readLabelled = Effect.fnUntraced(function* (file: string) {
  const lines = (yield* UserFile.readText(file)).split("\n")
  const parsed = lines.flatMap((text, index) => (text.trim() === "" ? [] : [parse(text.trim(), index + 1)]))
  const problems = parsed.filter(Result.isFailure).map(({ failure }) => failure)
  if (problems.length > mostNamed) problems.splice(mostNamed, Infinity, `and ${problems.length - mostNamed} more`)
  if (parsed.length === 0) problems.push("it holds no messages")
  if (problems.length > 0) return yield* new ConfigError({ file, reason: problems.join("; ") })
  const rows = parsed.filter(Result.isSuccess).map(({ success }) => success)
  return { messages: rows.map(({ labelled }) => labelled), unread: [...new Set(rows.flatMap(({ unread }) => unread))] }
})
