/** Runs the host's own code round models and tools. One that throws or hangs fails the run, visibly. */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { Failure, Metadata, noTokens, Tokens } from "keelson/protocol"
import { CallResult } from "../domain/events.js"
import { contextOfHook, Halt, type HookCall, type HookReply, type HookResult, toEffect } from "../domain/hooks.js"
import { defaultHookMs } from "../domain/limits.js"
import type { Model, ModelEvent, ModelRequest } from "../domain/model.js"
import { metered } from "../domain/reply-meter.js"
import type { SessionState } from "../domain/state.js"
import { DecisionEnv } from "../machine/env.js"
import { HostHooks } from "../ports/host-hooks.js"
import { Journal } from "../ports/journal.js"
import { whileStorageIsAway } from "../ports/storage-away.js"
import { describeDefect } from "./failures.js"
import { errored } from "./results.js"

const failureOf = (name: string, cause: Cause.Cause<unknown>): Failure =>
  Cause.squash(cause) instanceof Halt
    ? { _tag: "Halted", stage: "run", rule: name, message: describeDefect(cause) }
    : { _tag: "HookFailed", stage: "run", rule: name, message: `${name} threw: ${describeDefect(cause)}` }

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
  const { beforeModel, afterModel, beforeTool, afterTool, budget } = yield* HostHooks
  const { usage } = yield* Journal
  const { limits } = yield* DecisionEnv
  const { hookMs = defaultHookMs } = limits

  const call = <A>(name: string, hook: () => HookResult<A>): Effect.Effect<A, Failure> =>
    Effect.suspend(() => toEffect<A, never>(hook())).pipe(
      Effect.catchCause((cause) => Effect.fail(failureOf(name, cause))),
      Effect.timeoutOrElse({
        duration: hookMs,
        orElse: () =>
          Effect.fail<Failure>({
            _tag: "HookFailed",
            stage: "run",
            rule: name,
            message: `${name} took over ${hookMs} ms.`,
          }),
      }),
    )

  const checkBudget = Effect.fnUntraced(function* (state: SessionState) {
    if (!budget || !usage) return
    const most = yield* call("budget", () => budget(contextOfHook(state)))
    if (!most) return
    const used = yield* Effect.orDie(whileStorageIsAway(usage(state.info.tenant ?? null)))
    // Written this way round, a limit that is no number allows nothing.
    const spent = (["tokens", "cost"] as const).find((kind) => !(used[kind] < (most[kind] ?? Infinity)))
    if (!spent) return
    const message = `The budget of ${most[spent]} ${spent === "cost" ? "dollars" : "tokens"} is spent: ${used[spent]} are used.`
    return yield* Effect.fail<Failure>({ _tag: "BudgetExceeded", stage: "run", message })
  })

  const screenReply = Effect.fnUntraced(function* (events: ReadonlyArray<ModelEvent>, state: SessionState) {
    const reply = replyOf(events)
    const change = yield* call("afterModel", () => afterModel?.(reply, contextOfHook(state)))
    return change === undefined || change === null
      ? events
      : replaced(events, reply, { ...reply, ...(typeof change === "string" ? { text: change } : change) })
  })

  /** `used` hears of a reply's tokens before `afterModel` can refuse it. Without `used`, that hook is not asked. */
  const guarded = (model: Model, state: SessionState, used?: (tokens: Tokens) => void): Model => {
    if (!budget && !beforeModel && !afterModel)
      return { ...model, stream: (request) => metered(model.stream(request), limits) }
    const stream = Effect.fnUntraced(function* (given: ModelRequest) {
      yield* checkBudget(state)
      const change = beforeModel && (yield* call("beforeModel", () => beforeModel(given, contextOfHook(state))))
      const reply = metered(model.stream(change ? { ...given, ...change } : given), limits)
      if (!afterModel || !used) return reply
      const events = yield* Stream.runCollect(Stream.takeUntil(reply, ({ type }) => type === "finish"))
      const last = events.at(-1)
      if (last?.type !== "finish") return Stream.empty
      used(last.tokens ?? noTokens)
      return Stream.fromArray(yield* screenReply(events, state))
    })
    return { ...model, stream: (request) => Stream.unwrap(stream(request)) }
  }

  return {
    call,
    checkBudget,
    guarded,
    beforeTool: (state: SessionState, made: HookCall): Effect.Effect<Metadata, Failure> =>
      beforeTool
        ? Effect.map(
            call("beforeTool", () => beforeTool(made, contextOfHook(state))),
            (change) => (change && change.input) ?? made.input,
          )
        : Effect.succeed(made.input),
    afterTool: (state: SessionState, made: HookCall, result: CallResult): Effect.Effect<CallResult, Failure> => {
      if (!afterTool) return Effect.succeed(result)
      const seen = {
        ...made,
        isError: result._tag === "Errored",
        output: result._tag === "Errored" ? result.error : result.output,
      }
      return Effect.map(
        call("afterTool", () => afterTool(seen, contextOfHook(state))),
        (change): CallResult => {
          const { output, isError } = { ...seen, ...(typeof change === "string" ? { output: change } : (change ?? {})) }
          if (output === seen.output && isError === seen.isError) return result
          // A title, metadata and attachments may repeat what the hook took out.
          return isError ? errored(String(output)) : { _tag: "Completed", output: String(output) }
        },
      )
    },
  }
})
