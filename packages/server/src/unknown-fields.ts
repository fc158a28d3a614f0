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

/** Whether a member of a union is the one that the value's `type` names. */
const isKindOf = (value: object, member: SchemaAST.AST): boolean =>
  Array.isArray(value)
    ? member._tag === "Arrays"
    : member._tag === "Objects" &&
      member.propertySignatures.every(
        ({ name, type }) => type._tag !== "Literal" || type.literal === Reflect.get(value, name),
      )

/** A value of the wrong shape has none, and is for the route to refuse. Typed clients send null for a field left out. */
const unknownIn = (shape: SchemaAST.AST, value: unknown, path: string): ReadonlyArray<UnknownField> => {
  if (!Predicate.isObjectOrArray(value)) return []
  if (shape._tag === "Union") {
    const readings = membersOf(shape).flatMap((one) => (isKindOf(value, one) ? [unknownIn(one, value, path)] : []))
    return readings.toSorted((a, b) => a.length - b.length)[0] ?? []
  }
  if (Array.isArray(value)) {
    const [item] = shape._tag === "Arrays" ? shape.rest : []
    return item ? value.flatMap((each) => unknownIn(item, each, `${path}[]`)) : []
  }
  if (shape._tag !== "Objects" || shape.indexSignatures.length > 0) return []
  let absent: ReadonlyArray<readonly [name: string, spelling: string]> | undefined
  const keys = Object.keys(value).slice(0, mostKeys)
  return keys.flatMap((key) => {
    const inner: unknown = Reflect.get(value, key)
    const field = shape.propertySignatures.find(({ name }) => name === key)
    const place = path === "" ? key : `${path}.${key}`
    if (field) return unknownIn(field.type, inner, place)
    if (inner === null) return []
    absent ??= shape.propertySignatures.flatMap(({ name }) =>
      Object.hasOwn(value, name) ? [] : [[String(name), folded(String(name))]],
    )
    const given = folded(key)
    return { path: place, meant: absent.find(([, spelling]) => isNear(given, spelling))?.[0] }
  })
}

/** By method and path. An import is read as it arrives, and a route with parse options refuses every unknown field. */
const bodyShapes = (): ReadonlyMap<string, SchemaAST.AST> => {
  const shapes = new Map<string, SchemaAST.AST>()
  for (const group of Object.values(Api.groups)) {
    for (const { method, path, payload, annotations } of Object.values(group.endpoints)) {
      if (method === "GET" || path === "/session/import" || Context.getOrUndefined(annotations, PayloadParseOptions))
        continue
      const schemas = payload.get("application/json")?.schemas ?? [Schema.Struct({})]
      shapes.set(`${method} ${path}`, SchemaAST.toEncoded(Schema.Union(schemas).ast))
    }
  }
  return shapes
}

const parseJson = Option.liftThrowable((text: string): unknown => JSON.parse(text))
const quoted = (field: string): string => JSON.stringify(field.slice(0, 100).replaceAll(/[^ -~]/g, "?"))

/** Gives a router's middleware. */
export const makeFieldCheck = () => {
  const shapes = bodyShapes()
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
      const shape = shapes.get(route)
      if (!shape) return answer
      const read = HttpServerRequest.use((request) => Effect.orDie(request.text))
      return Effect.flatMap(read, (text) => {
        const fields = text === "" ? [] : unknownIn(shape, Option.getOrNull(parseJson(text)), "")
        if (fields.length === 0) return answer
        return Effect.flatMap(check(route, fields), (refusal) => (refusal ? Effect.succeed(refusal) : answer))
      })
    })
}
