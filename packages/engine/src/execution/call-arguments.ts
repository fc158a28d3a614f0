/** A call's arguments: those that run, after the defaults and `beforeTool`, and the part of them that others may see. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import { identity } from "effect/Function"
import * as Predicate from "effect/Predicate"
import type { Failure, Metadata } from "keelson/protocol"
import { contextOfHook, toEffect } from "../domain/hooks.js"
import { fieldOf, sameJson, toJson } from "../domain/json.js"
import type { SessionState } from "../domain/state.js"
import { type Tool, ToolError } from "../domain/tool.js"
import { DecisionEnv } from "../machine/env.js"
import { HostHooks } from "../ports/host-hooks.js"
import { makeHookRunner } from "./hooks.js"
import { inTime } from "./in-time.js"

export interface CallArguments {
  /** What `beforeTool` was given. */
  readonly asked: Metadata
  /** What runs. It is never stored. */
  readonly input: Metadata
  /** For whoever approves or answers the call: `input` without the hook's additions and credentials. */
  readonly shown: Metadata
  /** For a call that nobody reviews: as `shown`, but with no text of the hook's at all. */
  readonly recorded: Metadata
  /** Masks what `shown` leaves out, in a text or in JSON. */
  readonly conceal: <A>(value: A) => A
  /** Masks only the credentials among that. A result may rightly hold the rest, such as a customer's id. */
  readonly concealCredentials: <A>(value: A) => A
}

const credentialName =
  /token|secret|passw|credential|auth(?!or(?!i[sz]))|cookie|jwt|signature|(api|access|private).?key/i

/** Masking a shorter text would damage ordinary words. */
const shortestConcealed = 4

const textsIn = (value: unknown): ReadonlyArray<string> => {
  if (Predicate.isObjectOrArray(value)) return Object.values(value).flatMap(textsIn)
  return typeof value === "string" ? [value] : []
}

const credentialsIn = (value: unknown): ReadonlyArray<string> =>
  Object.entries(Predicate.isObjectOrArray(value) ? value : {}).flatMap(([key, field]) =>
    credentialName.test(key) ? textsIn(field) : credentialsIn(field),
  )

const concealing = (texts: ReadonlyArray<string>): CallArguments["conceal"] => {
  const forms = texts
    .filter(({ length }) => length >= shortestConcealed)
    .flatMap((text) => [text, JSON.stringify(text).slice(1, -1), encodeURIComponent(text.toWellFormed())])
    .toSorted((a, b) => b.length - a.length)
  const mask = (_: string, value: unknown) =>
    typeof value === "string" ? forms.reduce((text, form) => text.replaceAll(form, "[redacted]"), value) : value
  return (value) => (forms.length === 0 ? value : JSON.parse(JSON.stringify(toJson(value)), mask))
}

/**
 * Takes the hook's additions out of `input`, and puts back what it was `asked` where its change `isPrivate`.
 * A field that the hook's answer, `given`, lacks is a default.
 */
const withoutAdditions = (
  all: { readonly asked: Metadata; readonly given: unknown; readonly input: unknown },
  isPrivate: (text: string, path: string) => boolean,
) => {
  const leftOut: Array<string> = []
  const visit = (asked: unknown, given: unknown, input: unknown, path: string): unknown => {
    if (given === undefined || (asked !== undefined && sameJson(asked, given))) return input
    const below = (key: string) =>
      visit(fieldOf(asked, key), fieldOf(given, key), fieldOf(input, key), `${path}.${key}`)
    if (Predicate.isObject(asked) && Predicate.isObject(input)) {
      const fields = Object.keys(input).map((key) => [key, below(key)] as const)
      return Object.fromEntries(fields.filter(([, field]) => field !== undefined))
    }
    const areLists = Array.isArray(asked) && Array.isArray(given) && Array.isArray(input)
    const isExtended =
      areLists && given.length > asked.length && asked.every((item) => given.some((other) => sameJson(item, other)))
    if (areLists && !isExtended) return input.slice(0, asked.length).map((_, index) => below(String(index)))
    if (asked !== undefined && !isExtended && !textsIn(input).some((text) => isPrivate(text, path))) return input
    leftOut.push(...textsIn(input))
    return asked
  }
  const visible = visit(all.asked, all.given, all.input, "")
  return { visible: Predicate.isObject(visible) ? visible : {}, leftOut }
}

/** Fields that the schema ignores stay, since a hook may read them. */
export const withDefaults = (tool: Tool, input: Metadata): Effect.Effect<Metadata> =>
  tool.complete ? Effect.map(tool.complete(input), (completed) => ({ ...input, ...completed })) : Effect.succeed(input)

export const makeCallArguments = Effect.gen(function* () {
  const { beforeTool } = yield* HostHooks
  const { secrets, limits } = yield* DecisionEnv
  const hooks = yield* makeHookRunner

  /** The hook gets a copy, so that what it writes in place is an addition like any other. */
  const askHook = Effect.fnUntraced(function* (state: SessionState, tool: string, asked: Metadata) {
    const input = structuredClone(asked)
    const change: unknown = yield* Effect.suspend(() => toEffect(beforeTool?.({ tool, input }, contextOfHook(state))))
    if (Predicate.isNullish(change)) return input
    if (change instanceof ToolError) return yield* change
    const replacement = Predicate.isObject(change) && (change.tool ?? tool) === tool && (change.input ?? input)
    if (Predicate.isObject(replacement)) return replacement
    return yield* Effect.die(new TypeError("It must give { input } or nothing. To refuse a call, throw a ToolError."))
  })

  const refusalIn = (cause: Cause.Cause<unknown>) => {
    const thrown = Cause.squash(cause)
    return thrown instanceof ToolError ? Effect.succeed(thrown) : Effect.failCause(cause)
  }

  return Effect.fnUntraced(function* (
    state: SessionState,
    tool: Tool,
    asked: Metadata,
  ): Effect.fn.Return<CallArguments, ToolError | Failure> {
    const given = beforeTool
      ? yield* hooks.call<Metadata | ToolError>("beforeTool", () =>
          Effect.catchCause(askHook(state, tool.name, asked), refusalIn),
        )
      : asked
    if (given instanceof ToolError) return yield* given
    const late = () => new ToolError({ message: `The schema of ${tool.name} took over ${limits.hookMs} ms.` })
    const input = (tool.complete && (yield* inTime(tool.complete(given), limits.hookMs, late))) ?? given
    if (!beforeTool)
      return { asked, input, shown: input, recorded: input, conceal: identity, concealCredentials: identity }
    const all = { asked, given: toJson(given), input: toJson(input) }
    const holdsAddition = concealing(withoutAdditions(all, () => false).leftOut)
    const { visible: shown, leftOut } = withoutAdditions(
      all,
      (text, path) => credentialName.test(path) || secrets.screen(holdsAddition(text)) !== text,
    )
    const known = new Set(textsIn(shown))
    const hidden = leftOut.filter((text) => !known.has(text))
    const credentials = new Set(credentialsIn(all.input))
    return {
      asked,
      input,
      shown,
      recorded: withoutAdditions(all, () => true).visible,
      conceal: concealing(hidden),
      concealCredentials: concealing(hidden.filter((text) => credentials.has(text) || secrets.screen(text) !== text)),
    }
  })
})
