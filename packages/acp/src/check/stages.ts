/** What the check asks of an agent. Each stage makes its own connections and sessions, so none depends on another. */
import * as Data from "effect/Data"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import { type AgentClient, type AgentFailed, connectAgent, type Decision, replyText } from "../client/agent-client.js"
import type { AgentTarget } from "../client/transport.js"

export interface Subject {
  /** Goes before its stages' names, when a check has several subjects. */
  readonly label?: string
  readonly target: Effect.Effect<AgentTarget, AgentFailed>
  /** Only for keelson's own server: the same server with a TTL of 0. */
  readonly expiring?: Effect.Effect<AgentTarget, AgentFailed>
  readonly cwd: string
  /** Prompts that are known to provoke a permission request and a long turn. Each makes its stages required. */
  readonly permissionPrompt?: string | undefined
  readonly cancelPrompt?: string | undefined
}

export const defaultPrompts = {
  plain: "Reply with one word.",
  permission: "Run the shell command `echo checked`, asking for permission first.",
  cancel: "Count from 1 to 2000, one number a line.",
}

class Unmet extends Data.TaggedError("Unmet")<{ readonly message: string }> {}

interface Trial {
  readonly subject: Subject
  readonly requestTimeoutMs: number
  readonly log: (line: string) => void
}

export interface Stage {
  readonly name: string
  /** `undefined` leaves the stage out. */
  readonly required: (subject: Subject) => boolean | undefined
  readonly run: (trial: Trial) => Effect.Effect<unknown, AgentFailed | Unmet, Scope.Scope>
}

const isOwn = (subject: Subject) => subject.expiring !== undefined

const demand = (met: boolean, message: string) => (met ? Effect.void : Effect.fail(new Unmet({ message })))

const demandStop = (actual: string, ...expected: ReadonlyArray<string>) =>
  demand(expected.includes(actual), `The turn ended as ${actual}, not ${expected.join(" or ")}`)

/** A crash or a timeout is no refusal. */
const demandRefusal = (request: Effect.Effect<unknown, AgentFailed>, message: string) =>
  Effect.matchEffect(request, {
    onSuccess: () => demand(false, message),
    onFailure: (error) => (error.code === undefined ? Effect.fail(error) : Effect.void),
  })

const signsOfWork = new Set(["agent_message_chunk", "agent_thought_chunk", "tool_call", "plan"])

const connect = Effect.fnUntraced(function* ({ subject, requestTimeoutMs, log }: Trial, decision: Decision = "deny") {
  const seen = {
    reply: "",
    asked: [] as Array<string>,
    completed: new Set<string>(),
    working: Deferred.makeUnsafe<void>(),
  }
  const agent = yield* connectAgent(yield* subject.target, {
    decision,
    requestTimeoutMs,
    onFrame: (direction, frame) => log(`${direction} ${JSON.stringify(frame)}`),
    onPermission: ({ toolCall }) => seen.asked.push(toolCall.toolCallId),
    onUpdate: ({ update }) =>
      Effect.sync(() => {
        seen.reply += replyText(update)
        if ("toolCallId" in update && "status" in update && update.status === "completed")
          seen.completed.add(update.toolCallId)
        if (signsOfWork.has(update.sessionUpdate)) Deferred.doneUnsafe(seen.working, Effect.void)
      }),
  })
  return { agent, seen }
})

const plainTurn = Effect.fnUntraced(function* (
  { agent, seen }: { agent: AgentClient; seen: { reply: string } },
  sessionId: string,
) {
  seen.reply = ""
  yield* demandStop(yield* agent.prompt(sessionId, defaultPrompts.plain), "end_turn")
  yield* demand(seen.reply.trim() !== "", "The turn ended with no reply")
})

const turns = (count: number) =>
  Effect.fnUntraced(function* (trial: Trial) {
    const connection = yield* connect(trial)
    const sessionId = yield* connection.agent.newSession(trial.subject.cwd)
    for (let turn = 0; turn < count; turn++) yield* plainTurn(connection, sessionId)
    return sessionId
  })

const permission = (decision: Decision) =>
  Effect.fnUntraced(function* (trial: Trial) {
    const { subject } = trial
    const { agent, seen } = yield* connect(trial, decision)
    const sessionId = yield* agent.newSession(subject.cwd)
    const stopReason = yield* agent.prompt(sessionId, subject.permissionPrompt ?? defaultPrompts.permission)
    yield* demand(seen.asked.length > 0, "The agent asked for no permission")
    const ran = seen.asked.some((id) => seen.completed.has(id))
    if (decision === "allow") {
      yield* demandStop(stopReason, "end_turn")
      return yield* demand(ran || !isOwn(subject), "The allowed tool call did not complete")
    }
    yield* demand(!ran, "The denied tool call completed")
    // The protocol lets an agent carry on without the tool.
    return yield* isOwn(subject) ? demandStop(stopReason, "cancelled") : demandStop(stopReason, "cancelled", "end_turn")
  })

/** An agent that works in silence is cancelled after this long. */
const silenceMs = 2000

const cancel = Effect.fnUntraced(function* (trial: Trial) {
  const connection = yield* connect(trial)
  const { agent, seen } = connection
  const sessionId = yield* agent.newSession(trial.subject.cwd)
  const turn = yield* Effect.forkScoped(agent.prompt(sessionId, trial.subject.cancelPrompt ?? defaultPrompts.cancel))
  yield* Effect.raceAll([Deferred.await(seen.working), Fiber.await(turn), Effect.sleep(silenceMs)])
  yield* Effect.ignore(agent.cancel(sessionId))
  yield* demandStop(yield* Fiber.join(turn), "cancelled")
  yield* plainTurn(connection, sessionId)
})

const reuse = Effect.fnUntraced(function* (trial: Trial) {
  const sessionId = yield* Effect.scoped(turns(1)(trial))
  const connection = yield* connect(trial)
  yield* connection.agent.load(sessionId, trial.subject.cwd)
  yield* plainTurn(connection, sessionId)
})

const unknownSession = Effect.fnUntraced(function* (trial: Trial) {
  const { agent } = yield* connect(trial)
  yield* demandRefusal(
    agent.prompt(crypto.randomUUID(), defaultPrompts.plain),
    "A prompt to an unknown session was accepted",
  )
  yield* agent.newSession(trial.subject.cwd)
})

const ttlZero = Effect.fnUntraced(function* (trial: Trial) {
  const { subject } = trial
  const expiring = { ...trial, subject: { ...subject, target: subject.expiring ?? subject.target } }
  const sessionId = yield* Effect.scoped(turns(1)(expiring))
  const { agent } = yield* connect(expiring)
  yield* demandRefusal(agent.prompt(sessionId, defaultPrompts.plain), "An expired handle took a prompt")
  // The history outlives the handle.
  yield* (yield* connect(trial)).agent.load(sessionId, subject.cwd)
})

/** Its three requests have no limit of their own, so the stage as a whole has one. */
const timeoutZero = (trial: Trial) =>
  Effect.timeoutOrElse(turns(1)({ ...trial, requestTimeoutMs: 0 }), {
    duration: 3 * trial.requestTimeoutMs || Infinity,
    orElse: () => demand(false, "The turn did not end"),
  })

const always = () => true
const ownOnly = (subject: Subject) => isOwn(subject) || undefined
const canAsk = (subject: Subject) => subject.permissionPrompt !== undefined

export const handshake: Stage = { name: "handshake", required: always, run: turns(0) }

export const stages: ReadonlyArray<Stage> = [
  handshake,
  { name: "two-turns", required: always, run: turns(2) },
  { name: "permission-allow", required: canAsk, run: permission("allow") },
  { name: "permission-deny", required: canAsk, run: permission("deny") },
  { name: "cancel", required: (subject) => subject.cancelPrompt !== undefined, run: cancel },
  // Loading is a capability that an agent may lack.
  { name: "reuse", required: isOwn, run: reuse },
  { name: "unknown-session", required: always, run: unknownSession },
  { name: "ttl-0", required: ownOnly, run: ttlZero },
  { name: "timeout-0", required: ownOnly, run: timeoutZero },
]
