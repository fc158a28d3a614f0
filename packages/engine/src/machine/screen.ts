/** Takes secrets out of what is about to be stored. A schema says which of its strings come from outside. */
import { identity } from "effect/Function"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as SchemaAST from "effect/SchemaAST"
import { CallResult } from "../domain/events/calls.js"
import { SessionEvent } from "../domain/events/session-event.js"
import { rowOf } from "../domain/events/table.js"
import { clip, exceedsBytes } from "../domain/json.js"
import { wholeOutputBytes } from "../domain/limits.js"
import { Secrets } from "../domain/secrets.js"
import type { Env } from "./env.js"

type Screen = (value: unknown, secrets: Secrets) => unknown

const longestDiagnosis = 2_000

/** What has nothing to change keeps its identity. */
const mapFields = (value: object, change: (field: unknown, key: string) => unknown, keys = Object.keys(value)) => {
  let copy: object | undefined
  for (const key of keys) {
    const field: unknown = Reflect.get(value, key)
    const changed = field === undefined ? field : change(field, key)
    if (changed !== field) Reflect.set((copy ??= Array.isArray(value) ? [...value] : { ...value }), key, changed)
  }
  return copy ?? value
}

const everyText = (value: unknown, change: (text: string) => string): unknown => {
  if (typeof value === "string") return change(value)
  return Predicate.isObjectOrArray(value) ? mapFields(value, (field) => everyText(field, change)) : value
}

const hideAll: Screen = (value, secrets) => everyText(value, (text) => secrets.hide(text))
const screenAll: Screen = (value, secrets) =>
  everyText(value, (text) => secrets.screen(text).slice(0, longestDiagnosis))

const inFields =
  (screenOf: (key: string) => Screen | undefined, keys?: Array<string>): Screen =>
  (value, secrets) =>
    Predicate.isObjectOrArray(value)
      ? mapFields(value, (field, key) => screenOf(key)?.(field, secrets) ?? field, keys)
      : value

/** Undefined where there is nothing to screen. JSON of no stated shape is screened whole. */
const compile = (ast: SchemaAST.AST, hide: Screen | undefined): Screen | undefined => {
  switch (ast._tag) {
    case "String": {
      const marks = [ast, ...(ast.checks ?? [])].map(({ annotations }) => annotations?.screen)
      return marks.includes("screen") ? screenAll : marks.includes("hide") ? hide : undefined
    }
    case "Unknown":
      return hide
    case "Arrays": {
      const item = ast.rest[0] && compile(ast.rest[0], hide)
      return item && inFields(() => item)
    }
    case "Objects": {
      const fields = new Map(ast.propertySignatures.map(({ name, type }) => [name, compile(type, hide)]))
      const rest = ast.indexSignatures[0] && compile(ast.indexSignatures[0].type, hide)
      if (rest) return inFields((key) => fields.get(key) ?? rest)
      const keys = [...fields].flatMap(([name, screen]) => (screen ? String(name) : []))
      return keys.length > 0 ? inFields((key) => fields.get(key), keys) : undefined
    }
    case "Union": {
      // A member passes over the fields that it lacks, so none need be singled out.
      const members = ast.types.flatMap((member) => compile(member, hide) ?? [])
      if (members.length < 2) return members[0]
      return (value, secrets) => members.reduce((rest, screen) => screen(rest, secrets), value)
    }
    default:
      return undefined
  }
}

/** Where no secret is configured there is nothing to hide, and most events are not looked into at all. */
const [withSecrets, withNone] = [new Map<SchemaAST.AST, Screen | null>(), new Map<SchemaAST.AST, Screen | null>()]

/** Only strings change, and only into strings, so the type holds. */
const screenBy = <A>(ast: SchemaAST.AST, value: A, secrets: Secrets): A => {
  const screens = secrets.hide === identity ? withNone : withSecrets
  let screen = screens.get(ast)
  if (screen === undefined)
    screens.set(ast, (screen = compile(ast, screens === withNone ? undefined : hideAll) ?? null))
  return screen ? (screen(value, secrets) as A) : value
}

export const screened = <A>({ ast }: Schema.Top, value: A, { secrets }: Env): A => screenBy(ast, value, secrets)

const eventASTs = new Map(SessionEvent.members.map(({ fields, ast }) => [fields._tag.schema.literal, ast]))

/** A result is cut after it is screened, so that no cut leaves half a secret. */
export const screenResult = (given: CallResult, env: Env): CallResult => {
  const cut = (text: string) => clip(text, env.limits.toolOutputBytes)
  const result = screened(CallResult, given, env)
  if (result._tag === "Errored") return { ...result, error: cut(result.error) }
  const output = cut(result.output)
  const keepsWhole = output !== result.output && !exceedsBytes(result.output, wholeOutputBytes)
  return { ...(keepsWhole && { whole: result.output }), ...result, output, title: result.title && cut(result.title) }
}

export const screenEvent = (given: SessionEvent, env: Env): SessionEvent => {
  if (given._tag === "ToolFinished") return { ...given, result: screenResult(given.result, env) }
  const event = rowOf(given).verbatim
    ? given
    : screenBy(eventASTs.get(given._tag) ?? SessionEvent.ast, given, env.secrets)
  return event._tag === "ToolNoted"
    ? { ...event, title: event.title && clip(event.title, env.limits.toolOutputBytes) }
    : event
}
