/**
 * Looks for fields in a body that its route would not read. A misspelling is refused. Any other gets a warning, since
 * OpenCode's clients send fields that keelson has no use for, and a later release may send more.
 */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { PayloadParseOptions } from "effect/http-api/HttpApi"
import * as HttpRouter from "effect/http/HttpRouter"
import { HttpServerRequest } from "effect/http/HttpServerRequest"
import type { HttpServerResponse } from "effect/http/HttpServerResponse"
import * as Option from "effect/Option"
import * as Predicate from "effect/Predicate"
import * as Schema from "effect/Schema"
import * as SchemaAST from "effect/SchemaAST"
import { InvalidInput } from "keelson/protocol"
import { Api } from "keelson/protocol/api"
import { refuse } from "./responses.js"

interface UnknownField {
  readonly path: string
  /** The absent field that it misspells. */
  readonly meant: string | undefined
}

const mostWarnings = 100
/** Of one object. To read half a million would hold up every other request. */
const mostKeys = 200

const folded = (name: string): string => name.toLowerCase().replaceAll(/[\s_-]/g, "")

/** Whether they differ by one letter at most, or by two that have changed places. */
const isNear = (a: string, b: string): boolean => {
  let at = 0
  while (at < a.length && a[at] === b[at]) at++
  const endAlike = (fromA: number, fromB: number) => a.slice(at + fromA) === b.slice(at + fromB)
  return (
    endAlike(1, 1) || endAlike(0, 1) || endAlike(1, 0) || (a[at] === b[at + 1] && a[at + 1] === b[at] && endAlike(2, 2))
  )
}

const membersOf = (shape: SchemaAST.AST): ReadonlyArray<SchemaAST.AST> =>
  shape._tag === "Union" ? shape.types.flatMap(membersOf) : [shape]

/** A value of the wrong shape has none, and is for the route to refuse. */
type Finder = (value: object, path: string) => ReadonlyArray<UnknownField>

const none: ReadonlyArray<UnknownField> = []

const findIn = (find: Finder | undefined, value: unknown, path: string) =>
  find && Predicate.isObjectOrArray(value) ? find(value, path) : none

/** Typed clients send null for a field that they leave out. */
const objectFinder = ({ propertySignatures }: SchemaAST.Objects): Finder => {
  const fields = new Map(propertySignatures.map(({ name, type }) => [String(name), finderOf(type)]))
  const spellings = Array.from(fields.keys(), (name) => [name, folded(name)] as const)
  const meantBy = (given: string, value: object) =>
    spellings.find(([name, spelling]) => isNear(given, spelling) && !Object.hasOwn(value, name))?.[0]
  return (value, path) => {
    let found = none
    for (const key of Object.keys(value).slice(0, mostKeys)) {
      const inner: unknown = Reflect.get(value, key)
      if (inner === null || (fields.has(key) && !fields.get(key))) continue
      const place = path === "" ? key : `${path}.${key}`
      const more = fields.has(key)
        ? findIn(fields.get(key), inner, place)
        : [{ path: place, meant: meantBy(folded(key), value) }]
      if (more.length > 0) found = found.concat(more)
    }
    return found
  }
}

/** Of the members that the value's `type` names, the one that knows most of its fields. */
const unionFinder = (shapes: ReadonlyArray<SchemaAST.AST>): Finder | undefined => {
  const members = shapes.flatMap((shape) => {
    const fields = shape._tag === "Objects" ? shape.propertySignatures : []
    const marks = fields.flatMap(({ name, type }) => (type._tag === "Literal" ? { name, literal: type.literal } : []))
    const isList = shape._tag === "Arrays"
    return isList || shape._tag === "Objects" ? { isList, marks, find: finderOf(shape) } : []
  })
  if (members.every(({ find }) => !find)) return undefined
  return (value, path) => {
    let fewest: ReadonlyArray<UnknownField> | undefined
    for (const { isList, marks, find } of members) {
      if (isList !== Array.isArray(value) || marks.some(({ name, literal }) => Reflect.get(value, name) !== literal))
        continue
      const found = findIn(find, value, path)
      if (!fewest || found.length < fewest.length) fewest = found
    }
    return fewest ?? none
  }
}

/** Undefined where any field would do. Every prompt is checked, so a shape is worked out once. */
const finderOf = (shape: SchemaAST.AST): Finder | undefined => {
  if (shape._tag === "Union") return unionFinder(membersOf(shape))
  if (shape._tag === "Objects") return shape.indexSignatures.length > 0 ? undefined : objectFinder(shape)
  const item = shape._tag === "Arrays" && shape.rest[0] ? finderOf(shape.rest[0]) : undefined
  return (
    item && ((value, path) => (Array.isArray(value) ? value.flatMap((one) => findIn(item, one, `${path}[]`)) : none))
  )
}

/** By method and path. An import is read as it arrives, and a route with parse options refuses every unknown field. */
const bodyFinders = (): ReadonlyMap<string, Finder> => {
  const finders = new Map<string, Finder>()
  for (const group of Object.values(Api.groups)) {
    for (const { method, path, payload, annotations } of Object.values(group.endpoints)) {
      if (method === "GET" || path === "/session/import" || Context.getOrUndefined(annotations, PayloadParseOptions))
        continue
      const schemas = payload.get("application/json")?.schemas ?? [Schema.Struct({})]
      const find = finderOf(SchemaAST.toEncoded(Schema.Union(schemas).ast))
      if (find) finders.set(`${method} ${path}`, find)
    }
  }
  return finders
}

const parseJson = Option.liftThrowable((text: string): unknown => JSON.parse(text))
const quoted = (field: string): string => JSON.stringify(field.slice(0, 100).replaceAll(/[^ -~]/g, "?"))

/** Gives a router's middleware. */
export const makeFieldCheck = () => {
  const finders = bodyFinders()
  const warned = new Set<string>()

  const check = Effect.fnUntraced(function* (route: string, fields: ReadonlyArray<UnknownField>) {
    const slip = fields.find(({ meant }) => meant !== undefined)
    if (slip)
      return refuse(
        new InvalidInput({ message: `There is no field ${quoted(slip.path)}. Did you mean "${slip.meant}"?` }),
      )
    for (const { path } of fields) {
      if (warned.size >= mostWarnings) break
      const warning = `${route} ignores the field ${quoted(path)}.`
      if (warned.has(warning)) continue
      warned.add(warning)
      yield* Effect.logWarning(warning)
    }
    return undefined
  })

  return <E, R>(answer: Effect.Effect<HttpServerResponse, E, R>) =>
    HttpRouter.RouteContext.use(({ route: { method, path } }) => {
      const route = `${method} ${path}`
      const find = finders.get(route)
      if (!find) return answer
      const read = HttpServerRequest.use((request) => Effect.orDie(request.text))
      return Effect.flatMap(read, (text) => {
        const fields = text === "" ? none : findIn(find, Option.getOrNull(parseJson(text)), "")
        if (fields.length === 0) return answer
        return Effect.flatMap(check(route, fields), (refusal) => (refusal ? Effect.succeed(refusal) : answer))
      })
    })
}
