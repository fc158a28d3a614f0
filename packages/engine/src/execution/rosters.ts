/**
 * Asks the host's `agents` function, outside any commit, and lays its answer over the env of one session. Nothing of an
 * answer is stored. With a fixed list of agents, every answer is the engine's own env.
 */
import * as Arr from "effect/Array"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type { Failure, SessionInfo } from "keelson/protocol"
import { describeThrown } from "../domain/json.js"
import { sameModel } from "../domain/model.js"
import type { Call, Step } from "../domain/state.js"
import { toAgent } from "../foreign/agent.js"
import { DecisionEnv, type Env } from "../machine/env.js"
import { AgentServers, noServers } from "../ports/agent-servers.js"
import { Agents } from "../ports/agents.js"
import type { Journal } from "../ports/journal.js"
import { type AgentOptions, type AnyAgent, nameModels } from "../ports/model-names.js"
import type { Session } from "../store/session.js"
import { makeHookRunner } from "./hooks.js"

type Answer = Effect.Effect<Env, Failure>
type Whose = Pick<SessionInfo, "tenant" | "metadata">

interface Held {
  /** What the acceptance of a prompt was told, for the step that it begins. */
  offered?: { readonly user: string | undefined; readonly answer: Answer } | undefined
  readonly answers: Map<string, Answer>
}

/** A call shares its step's answer until it has waited for someone, by when a token may have expired. */
const keyOf = ({ id, messageID, wakings = 0, approved, answers }: Call): string => {
  const waits = wakings + Object.keys(answers).length + (approved ? 1 : 0)
  return waits === 0 ? messageID : `${id}/${waits}`
}

const wrong = (mistake: string): Failure => ({
  _tag: "HookFailed",
  stage: "run",
  rule: "agents",
  message: `agents gave a wrong result. ${mistake}`,
})

const make = Effect.gen(function* () {
  const env = yield* DecisionEnv
  const { resolve } = yield* Agents
  const servers = Option.getOrUndefined(yield* Effect.serviceOption(AgentServers))
  const hooks = yield* makeHookRunner
  // The function runs with the engine's services, and outlives one of several calls that wait for it.
  const fork = yield* FiberSet.makeRuntime()
  const held = new WeakMap<Session, Held>()
  const fixed: Answer = Effect.succeed(env)

  const overlay = (given: ReadonlyArray<AnyAgent>): Env => {
    const { agents, all } = nameModels(env.models.all, given.map(toAgent<AgentOptions>))
    for (const [name, server] of agents.flatMap(({ mcp = {} }) => Object.entries(mcp))) {
      if (!servers) throw new Error(noServers)
      const refusal = servers.refusal(server)
      if (refusal) throw new Error(`mcp.${name}: ${refusal}`)
    }
    if (!Arr.isArrayNonEmpty(agents)) throw new Error("The list is empty.")
    const own = all.slice(env.models.all.length)
    const models: Env["models"] = {
      default: env.models.default,
      all: [...env.models.all, ...own],
      find: (ref) => own.find((model) => sameModel(model, ref)) ?? env.models.find(ref),
    }
    return { ...env, agents, models, madeAtRunTime: true }
  }

  /** Calls the function now. The answer may be read any number of times. */
  const begin = ({ tenant, metadata = {} }: Whose, user: string | undefined): Answer => {
    if (!resolve) return fixed
    const asked = hooks.call("agents", () => resolve({ tenant, user, metadata }))
    const answer = Effect.flatMap(asked, (given) =>
      Effect.try({ try: () => overlay(given), catch: (error) => wrong(describeThrown(error)) }),
    )
    return Fiber.join(fork(answer))
  }

  const heldBy = (session: Session): Held => {
    const found = held.get(session) ?? { answers: new Map() }
    held.set(session, found)
    return found
  }

  const shared = (session: Session, key: string, user: string | undefined, mayTakeOffer: boolean): Answer =>
    Effect.suspend(() => {
      const mine = heldBy(session)
      const { run, passed, info } = session.state
      let answer = mine.answers.get(key)
      if (!answer) {
        const live = new Set([run?.step?.id, ...[...(run?.step?.calls ?? []), ...passed].map(keyOf)])
        for (const old of mine.answers.keys()) if (!live.has(old)) mine.answers.delete(old)
      }
      if (!answer && mayTakeOffer) {
        if (mine.offered?.user === user) answer = mine.offered?.answer
        mine.offered = undefined
      }
      answer ??= begin(info, user)
      mine.answers.set(key, answer)
      return Effect.tap(answer, (laid) =>
        // A call that its step has left behind must not change the rules of a later step.
        Effect.sync(() => (mayTakeOffer || !session.env.madeAtRunTime) && session.lay(laid)),
      )
    })

  return {
    atRunTime: resolve !== undefined,
    /** For a command that begins no step. */
    ask: (whose: Whose, user: string | undefined): Answer => Effect.suspend(() => begin(whose, user)),
    /** For a command that may begin a step, which then shares the answer. Follow it with `withdraw` if it began none. */
    offer: (session: Session, user: string | undefined): Answer =>
      resolve
        ? Effect.suspend(() => (heldBy(session).offered = { user, answer: begin(session.state.info, user) }).answer)
        : fixed,
    withdraw: (session: Session): void => {
      const mine = held.get(session)
      if (mine) mine.offered = undefined
    },
    ofStep: (session: Session, step: Step): Answer => (resolve ? shared(session, step.id, step.user, true) : fixed),
    ofCall: (session: Session, call: Call): Answer =>
      resolve ? shared(session, keyOf(call), call.user, call.messageID === session.state.run?.step?.id) : fixed,
  }
})

export class Rosters extends Context.Service<Rosters, Effect.Success<typeof make>>()("keelson/Rosters") {
  static readonly layer: Layer.Layer<Rosters, never, DecisionEnv | Agents | Journal> = Layer.effect(Rosters, make)
}
