/** The tools that a session has: the host's, `task`, and those of its own family. */
import * as Context from "effect/Context"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type { OutputFormat, PermissionRule, Prompt } from "keelson/protocol"
import type { Agent } from "../domain/agent.js"
import { matchesRule } from "../domain/patterns.js"
import { type Call, type SessionState, userOf } from "../domain/state.js"
import type { Tool } from "../domain/tool.js"
import type { WaitOf } from "../domain/waits.js"
import { agentNamed, DecisionEnv, type Env } from "../machine/env.js"
import { AgentServers } from "../ports/agent-servers.js"
import { Tools } from "../ports/tools.js"
import { SessionStore } from "../store/session-store.js"
import { hasCallToCancel, makeCancelCall } from "./cancel-call.js"
import { Rosters } from "./rosters.js"

/** The first to have a name keeps it. */
const extended = (tools: ReadonlyArray<Tool>, more: ReadonlyArray<Tool>): ReadonlyArray<Tool> =>
  more.length === 0 ? tools : [...tools, ...more.filter(({ name }) => !tools.some((tool) => tool.name === name))]

/** The tools that a prompt's `tools` leaves. */
export const allowedBy = (switches: Prompt["tools"], tools: ReadonlyArray<Tool>): ReadonlyArray<Tool> => {
  if (!switches) return tools
  const rules = Object.entries(switches).map(([permission, on]): PermissionRule => {
    return { permission, pattern: "*", action: on ? "allow" : "deny" }
  })
  const lastFor = (name: string) => rules.findLast((rule) => matchesRule(rule, name, "*"))
  return tools.filter(({ name, permission = name }) => (lastFor(name) ?? lastFor(permission))?.action !== "deny")
}

export interface Assignment {
  readonly title: string
  readonly text: string
  readonly agent: Agent
  readonly format?: OutputFormat | undefined
}

/** Gives a task that the parent has stored to its child. It may be called again. */
export type StartChild = (
  parent: SessionState,
  task: WaitOf<"task">,
  assignment: Assignment,
) => Effect.Effect<void, { readonly message: string }>

const make = Effect.gen(function* () {
  const { available, ofSession, instructions, readFile } = yield* Tools
  const cancelCall = yield* makeCancelCall
  const fixed = yield* DecisionEnv
  const rosters = yield* Rosters
  const servers = Option.getOrUndefined(yield* Effect.serviceOption(AgentServers))
  const own: Array<(env: Env) => Tool | undefined> = []
  const starter = Deferred.makeUnsafe<StartChild>()
  const startChild: StartChild = (...given) => Effect.flatMap(Deferred.await(starter), (start) => start(...given))

  const serversOf = (env: Env, agent: Agent | undefined): Effect.Effect<ReadonlyArray<Tools["Service"]>> =>
    servers && agent?.mcp
      ? Effect.forEach(
          Object.entries(agent.mcp),
          ([name, server]) => servers.open(name, server, env.madeAtRunTime ? "run time" : "host"),
          { concurrency: "unbounded" },
        )
      : Effect.succeed([])

  const of = Effect.fnUntraced(function* (state: SessionState, env: Env, agentName: string) {
    const agent = agentNamed(env, agentName)
    const last = hasCallToCancel(state) ? [cancelCall] : []
    const hosts = yield* available
    const tools = agent?.tools ? extended(agent.tools, hosts) : hosts
    const family = ofSession ? yield* Effect.forEach([...state.ancestors, state.info.id], ofSession) : []
    const served = agent?.mcp ? yield* Effect.forEach(yield* serversOf(env, agent), (one) => one.available) : []
    return [own.flatMap((toolFor) => toolFor(env) ?? []), ...family, last, ...served].reduce(extended, tools)
  })

  return {
    /** For a tool of the engine's own, which is built on the parts that run tools. */
    add: (toolFor: (env: Env) => Tool | undefined): void => void own.push(toolFor),
    /** Subagents too are built on those parts. */
    startChildrenWith: (start: StartChild) => Deferred.succeed(starter, start),
    startChild,
    cancelCall,
    of,
    /** The tools as a call would find them now, or else as the latest turn would. */
    current: (state: SessionState, call?: Call): Effect.Effect<ReadonlyArray<Tool>> =>
      rosters.ask(state.info, call ? call.user : (userOf(state) ?? state.info.user)).pipe(
        Effect.orElseSucceed(() => fixed),
        Effect.flatMap((env) => of(state, env, call?.agent ?? state.info.agent ?? env.agents[0].name)),
      ),
    instructions: Effect.fnUntraced(function* (env: Env, agent: Agent, offered: ReadonlyArray<string>, rootID: string) {
      const texts: Array<string> = []
      for (const one of [{ instructions }, ...(yield* serversOf(env, agent))])
        if (one.instructions) texts.push(yield* one.instructions(offered, rootID))
      return texts.filter(Boolean).join("\n\n")
    }),
    readFile,
  }
})

export class Toolbox extends Context.Service<Toolbox, Effect.Success<typeof make>>()("keelson/Toolbox") {
  static readonly layer: Layer.Layer<Toolbox, never, Tools | SessionStore | DecisionEnv | Rosters> = Layer.effect(
    Toolbox,
    make,
  )
}
