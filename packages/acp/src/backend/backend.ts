/** An ACP agent as a session's backend: one connection a turn, and one session of the agent's for each of keelson's. */
import type { ContentBlock, PromptResponse } from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import * as Queue from "effect/Queue"
import * as Schema from "effect/Schema"
import type { Backend, BackendTurn, Tool, TurnEnd } from "keelson/engine"
import type { Failure, Tokens } from "keelson/protocol"
import { falseSuccess } from "../client/false-success.js"
import type { AgentTarget } from "../client/transport.js"
import { describeCall } from "./calls.js"
import { unusable } from "./failures.js"
import { endLeftovers, type Heard, type Link, openLink } from "./link.js"
import { openSession, type SessionSettings } from "./open-session.js"
import { accessFor, outcomeOf } from "./permissions.js"
import { promptBlocks } from "./prompt.js"
import { Relay } from "./relay.js"

export interface AcpBackendOptions extends SessionSettings {
  /** The agent's name. Its messages show it when there is no `model`. */
  readonly name: string
  readonly transport: AgentTarget
  /** Milliseconds to wait for each answer before the prompt. Defaults to a minute. A prompt has no limit. */
  readonly startTimeout?: number | undefined
  /**
   * Given `builtinTools()`, the agent's commands and paths are judged as theirs are. Without them, only a rule that
   * allows every command or path can allow one.
   */
  readonly tools?: ReadonlyArray<Tool> | undefined
}

const cancelGrace = "2 seconds"
/** Updates can follow an answer, and nothing marks the last. So a silence does. */
const silence = "100 millis"
const longestTail = "2 seconds"

const reasons: Readonly<Record<string, TurnEnd["reason"]>> = {
  end_turn: "stop",
  max_tokens: "length",
  max_turn_requests: "length",
  refusal: "refusal",
  cancelled: "cancelled",
}

const Count = Schema.optional(Schema.NullOr(Schema.Finite))

/** Usage is no part of the stable protocol yet, but agents send it. */
const hasUsage = Schema.is(
  Schema.Struct({
    usage: Schema.Struct({
      inputTokens: Schema.Finite,
      outputTokens: Schema.Finite,
      thoughtTokens: Count,
      cachedReadTokens: Count,
      cachedWriteTokens: Count,
    }),
  }),
)

const tokensOf = (reply: unknown): Tokens | undefined => {
  if (!hasUsage(reply)) return undefined
  const { inputTokens: input, outputTokens: output, thoughtTokens, cachedReadTokens, cachedWriteTokens } = reply.usage
  return {
    input,
    output,
    reasoning: thoughtTokens ?? 0,
    cache: { read: cachedReadTokens ?? 0, write: cachedWriteTokens ?? 0 },
  }
}

const untilSilent = Effect.fnUntraced(function* (link: Link, handle: (heard: Heard) => Effect.Effect<void>) {
  for (;;) {
    const next = yield* Effect.timeoutOption(Queue.takeAll(link.heard), silence)
    if (Option.isNone(next)) return
    yield* Effect.forEach(next.value, handle, { discard: true })
  }
}, Effect.timeoutOption(longestTail))

const dismiss = (heard: Heard) =>
  Effect.sync(() => heard.type === "permission" && heard.answer({ outcome: "cancelled" }))

/** The agent is given a moment to stop by itself, so that it can save its session. */
const cancel = (link: Link, sessionId: string, reply: Fiber.Fiber<unknown, unknown>) =>
  link
    .cancel(sessionId)
    .pipe(Effect.andThen(Fiber.await(reply)), Effect.interruptible, Effect.timeoutOption(cancelGrace))

const converse = Effect.fnUntraced(function* (
  link: Link,
  turn: BackendTurn,
  tools: ReadonlyArray<Tool>,
  request: { sessionId: string; prompt: Array<ContentBlock> },
) {
  const relay = new Relay(turn)
  const handle = Effect.fnUntraced(function* (heard: Heard) {
    if (heard.type === "update" && heard.sessionId === request.sessionId) return yield* relay.hear(heard.update)
    if (heard.type !== "permission") return
    const call = relay.patch(heard.toolCall)
    yield* turn.callStarted(describeCall(call))
    // The agent may go on with other work while a person decides.
    yield* accessFor(call, turn, tools).pipe(
      Effect.flatMap((access) => turn.permit(describeCall(call), access)),
      // An abort dismisses the request just before it interrupts the turn, and must be answered as cancelled.
      Effect.tap((allowed) => (allowed ? Effect.void : Effect.sleep(silence))),
      Effect.map((allowed) => heard.answer(outcomeOf(heard.options, allowed))),
      Effect.forkIn(link.scope),
    )
  })
  yield* turn.sending
  const reply = yield* link
    .prompt(request)
    .pipe(Effect.ensuring(Queue.offer(link.heard, { type: "answered" })), Effect.forkIn(link.scope))
  yield* Effect.gen(function* () {
    for (let heard = yield* Queue.take(link.heard); heard.type !== "answered"; heard = yield* Queue.take(link.heard)) {
      yield* handle(heard)
    }
  }).pipe(Effect.onInterrupt(() => cancel(link, request.sessionId, reply)))
  yield* untilSilent(link, (heard) => (heard.type === "update" ? handle(heard) : dismiss(heard)))
  yield* relay.flush()
  return yield* endOf(yield* Fiber.join(reply), relay.errorText)
})

const endOf = (reply: PromptResponse, errorText?: string): Effect.Effect<TurnEnd, Failure> => {
  const { stopReason } = reply
  const reason = Object.hasOwn(reasons, stopReason) ? reasons[stopReason] : undefined
  if (reason === undefined) {
    const message = "The agent ended its turn for a reason that ACP does not define."
    return Effect.fail({ _tag: "UnknownFailure", stage: "prompt", message, detailCode: stopReason })
  }
  if (reason === "stop" && errorText !== undefined) return Effect.fail(falseSuccess(errorText))
  return Effect.succeed({ reason, tokens: tokensOf(reply) })
}

const takeTurn = Effect.fnUntraced(function* (options: AcpBackendOptions, turn: BackendTurn) {
  const { transport, startTimeout = 60_000, tools = [] } = options
  const { id, directory, resume } = turn
  if (directory === undefined)
    return yield* Effect.fail(unusable("connect", "An ACP agent needs a session with a directory."))
  const link = yield* openLink(transport, { turnID: id, directory, startTimeout })
  const { sessionId, takes } = yield* openSession(link, turn, directory, options)
  const prompt = yield* promptBlocks(turn.content, takes)
  // What has come so far is a greeting or replayed history, and no part of the reply.
  if (resume !== undefined) yield* untilSilent(link, dismiss)
  yield* Effect.forEach(yield* Queue.clear(link.heard), dismiss)
  // Not sooner: an agent may keep nothing of a session that was never prompted.
  yield* turn.opened(sessionId)
  return yield* converse(link, turn, tools, { sessionId, prompt })
})

export const acpBackend = (options: AcpBackendOptions): Backend => ({
  model: { providerID: "acp", modelID: options.model ?? options.name },
  turn: (turn) => Effect.scoped(takeTurn(options, turn)),
  reap: ({ id }) => endLeftovers(id),
})
