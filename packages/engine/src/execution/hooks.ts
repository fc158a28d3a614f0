/** Runs the host's own code round models and tools. One that throws, hangs or gives a wrong result fails the run, visibly. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Equal from "effect/Equal"
import * as Predicate from "effect/Predicate"
import * as Stream from "effect/Stream"
import { Failure, Metadata } from "keelson/protocol"
import { formatModelRef } from "#internal/protocol"
import { CallResult } from "../domain/events/calls.js"
import { contextOfHook, Halt, type HookCall, type HookReply, type HookResult, toEffect } from "../domain/hooks.js"
import type { Model, ModelEvent, ModelRequest } from "../domain/model.js"
import type { SessionState } from "../domain/state.js"
import { CallUsage } from "../domain/usage.js"
import { DecisionEnv } from "../machine/env.js"
import { HostHooks } from "../ports/host-hooks.js"
import { readUsage } from "../ports/journal-adapter.js"
import { Journal } from "../ports/journal.js"
import { whileStorageIsAway } from "../ports/storage-away.js"
import { describeDefect } from "./failures.js"
import { type CheckedHook, mistakeInResult } from "./hook-results.js"
import { inTime } from "./in-time.js"
import { errored } from "./results.js"

const failureOf = (name: string, cause: Cause.Cause<unknown>): Failure =>
  Cause.squash(cause) instanceof Halt
    ? { _tag: "Halted", stage: "run", rule: name, message: describeDefect(cause) }
    : { _tag: "HookFailed", stage: "run", rule: name, message: `${name} threw: ${describeDefect(cause)}` }

const wrongResult = (name: string, mistake: string): Failure => ({
  _tag: "HookFailed",
  stage: "run",
  rule: name,
  message: `${name} gave a wrong result. ${mistake}.`,
})

/** A cost budget cannot bind a call whose cost is unknown. With no `model`, the call is an outside agent's turn. */
const whyUnpriced = (model: Model | undefined): Failure | undefined => {
  if (Number.isFinite(model?.prices?.input) && Number.isFinite(model?.prices?.output)) return undefined
  const who = model ? formatModelRef(model) : "an outside agent"
  return {
    _tag: "BudgetExceeded",
    stage: "run",
    rule: "no-price",
    message: `The budget limits cost, and ${who} has no price.`,
    advice: model ? "Give the model prices, or limit tokens instead." : "Limit tokens instead.",
  }
}

/** What is stored for a call whose `afterTool` failed: how it ended, and nothing that the hook was to screen. */
export const withheld = ({ _tag }: CallResult): CallResult =>
  _tag === "Errored"
    ? errored("The call gave an error, which is withheld because afterTool failed.")
    : { _tag: "Completed", output: "The call succeeded. Its result is withheld because afterTool failed." }

const wordsOf = (events: ReadonlyArray<ModelEvent>, kind: "text" | "reasoning"): string =>
  events.map((event) => (event.type === kind ? event.text : "")).join("")

const replyOf = (events: ReadonlyArray<ModelEvent>): HookReply => ({
  text: wordsOf(events, "text"),
  reasoning: wordsOf(events, "reasoning"),
  calls: events.flatMap((event) =>
    event.type === "tool-call" ? [{ tool: event.name, arguments: event.arguments }] : [],
  ),
})

/** What is unchanged keeps its own events, and so its signature. */
const replaced = (
  events: ReadonlyArray<ModelEvent>,
  before: HookReply,
  after: HookReply,
): ReadonlyArray<ModelEvent> => {
  const words = (type: "text" | "reasoning"): ReadonlyArray<ModelEvent> =>
    after[type] === before[type]
      ? events.filter((event) => event.type === type || (event.type === "part-end" && event.kind === type))
      : [{ type, text: after[type] }]
  const made = events.filter((event) => event.type === "tool-call")
  const calls = after.calls.map(({ tool: name, arguments: text }): ModelEvent => {
    const [same] = made.splice(made.findIndex((call) => call.name === name) >>> 0, 1)
    return { callID: "", ...same, type: "tool-call", name, arguments: text }
  })
  return [...words("reasoning"), ...words("text"), ...calls, ...events.filter(({ type }) => type === "finish")]
}

export const makeHookRunner = Effect.gen(function* () {
  const { beforeModel, afterModel, afterTool, budget } = yield* HostHooks
  const journal = yield* Journal
  const { limits } = yield* DecisionEnv
  const { hookMs } = limits

  const call = <A>(name: string, hook: () => HookResult<A>): Effect.Effect<A, Failure> =>
    inTime(
      Effect.catchCause(
        Effect.suspend(() => toEffect<A, never>(hook())),
        (cause) => Effect.fail(failureOf(name, cause)),
      ),
      hookMs,
      (): Failure => ({ _tag: "HookFailed", stage: "run", rule: name, message: `${name} took over ${hookMs} ms.` }),
    )

  /** `fixed` has the fields that the hook may hand back but not change. */
  const ask = <A>(name: CheckedHook, hook: () => HookResult<A>, fixed: object = {}): Effect.Effect<A, Failure> =>
    Effect.flatMap(call(name, hook), (result) => {
      const after: Metadata = { ...fixed, ...(Predicate.isObject(result) && result) }
      const [changed] = Object.entries(fixed).find(([field, value]) => !Equal.equals(after[field], value)) ?? []
      const mistake = mistakeInResult(name, result) ?? (changed && `${changed}: it cannot be changed here`)
      return mistake ? Effect.fail(wrongResult(name, mistake)) : Effect.succeed(result)
    })

  const checkBudget = Effect.fnUntraced(function* (state: SessionState, model?: Model) {
    if (!budget) return
    const most = yield* ask("budget", () => budget(contextOfHook(state)))
    if (!most) return
    const unpriced = (most.cost ?? Infinity) < Infinity && whyUnpriced(model)
    if (unpriced) return yield* Effect.fail(unpriced)
    const used = yield* Effect.orDie(whileStorageIsAway(readUsage(journal, state.info.tenant ?? null)))
    const spent = (["tokens", "cost"] as const).find((kind) => !(used[kind] < (most[kind] ?? Infinity)))
    if (!spent) return
    const message = `The budget of ${most[spent]} ${spent === "cost" ? "dollars" : "tokens"} is spent: ${used[spent]} are used.`
    return yield* Effect.fail<Failure>({ _tag: "BudgetExceeded", stage: "run", message })
  })

  const screenReply = Effect.fnUntraced(function* (events: ReadonlyArray<ModelEvent>, state: SessionState) {
    const reply = replyOf(events)
    const change = yield* ask("afterModel", () => afterModel?.(reply, contextOfHook(state)))
    return change === undefined || change === null
      ? events
      : replaced(events, reply, { ...reply, ...(typeof change === "string" ? { text: change } : change) })
  })

  /** `usage` counts a reply before `afterModel` can refuse it. Without `usage`, that hook is not asked. */
  const guarded = (model: Model, state: SessionState, usage?: CallUsage): Model => {
    const send = (request: ModelRequest) => (usage ?? new CallUsage()).of(request, model.stream(request), limits)
    if (!budget && !beforeModel && !afterModel) return { ...model, stream: send }
    const stream = Effect.fnUntraced(function* (given: ModelRequest) {
      yield* checkBudget(state, model)
      const change = beforeModel && (yield* ask("beforeModel", () => beforeModel(given, contextOfHook(state))))
      const reply = send(change ? { ...given, ...change } : given)
      if (!afterModel || !usage) return reply
      const events = yield* Stream.runCollect(Stream.takeUntil(reply, ({ type }) => type === "finish"))
      if (events.at(-1)?.type !== "finish") return Stream.empty
      return Stream.fromArray(yield* screenReply(events, state))
    })
    return { ...model, stream: (request) => Stream.unwrap(stream(request)) }
  }

  return {
    call,
    ask,
    checkBudget,
    guarded,
    afterTool: (state: SessionState, made: HookCall, result: CallResult): Effect.Effect<CallResult, Failure> => {
      if (!afterTool) return Effect.succeed(result)
      const seen = {
        ...made,
        isError: result._tag === "Errored",
        output: result._tag === "Errored" ? result.error : result.output,
      }
      return Effect.map(
        ask("afterTool", () => afterTool(seen, contextOfHook(state)), made),
        (change): CallResult => {
          const { output, isError } = { ...seen, ...(typeof change === "string" ? { output: change } : (change ?? {})) }
          if (output === seen.output && isError === seen.isError) return result
          // A title, metadata and attachments may repeat what the hook took out.
          return isError ? errored(output) : { _tag: "Completed", output }
        },
      )
    },
  }
})
