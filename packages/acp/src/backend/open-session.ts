/** Everything before the prompt: the handshake, the agent's own session, and its settings. */
import {
  type AgentCapabilities,
  type LoadSessionResponse,
  PROTOCOL_VERSION,
  type SessionConfigOption,
} from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import type { BackendTurn } from "keelson/engine"
import { malformed, unusable } from "./failures.js"
import type { Link } from "./link.js"

export interface SessionSettings {
  /** One of the models that the agent offers. Defaults to the agent's own choice. */
  readonly model?: string | undefined
  /** One of the agent's modes, such as `read-only`. */
  readonly mode?: string | undefined
}

const startAnew = "Start a new session to go on without the agent's history."

const initialize = Effect.fnUntraced(function* (link: Link) {
  const answer = yield* link.ask("initialize", (agent) =>
    agent.request("initialize", { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} }),
  )
  const protocolVersion = answer?.protocolVersion
  if (protocolVersion === PROTOCOL_VERSION) return answer.agentCapabilities ?? {}
  if (typeof protocolVersion !== "number") return yield* Effect.fail(malformed("initialize"))
  return yield* Effect.fail(unusable("initialize", `The agent speaks ACP version ${protocolVersion}, and not 1.`))
})

/** A session that cannot be opened again is a failure: a new one would have forgotten everything, and not say so. */
const reopen = (link: Link, can: AgentCapabilities, sessionId: string, cwd: string) => {
  const method = can.loadSession ? "session/load" : can.sessionCapabilities?.resume && "session/resume"
  if (!method) return Effect.fail(unusable("session/load", "The agent cannot load or resume a session.", startAnew))
  return link
    .ask(method, (agent) => agent.request(method, { sessionId, cwd, mcpServers: [] }))
    .pipe(
      Effect.map((state) => ({ ...state, sessionId })),
      Effect.mapError((failure) => (failure.code === "-32002" ? { ...failure, advice: startAnew } : failure)),
    )
}

const choicesOf = (option: SessionConfigOption): ReadonlyArray<string> =>
  option.type === "select"
    ? option.options.flatMap((entry) => ("group" in entry ? entry.options : [entry])).map(({ value }) => value)
    : []

const choose = (link: Link, session: LoadSessionResponse & { sessionId: string }, setting: string, value: string) => {
  const { sessionId, configOptions, modes } = session
  const option = configOptions?.find(({ category, id }) => (category ?? id) === setting)
  if (option?.currentValue === value) return Effect.void
  if (option) {
    const advice = `The agent offers these as its ${setting}: ${choicesOf(option).join(", ")}.`
    const params = { sessionId, configId: option.id, value }
    return link
      .ask("configure", (agent) => agent.request("session/set_config_option", params))
      .pipe(Effect.mapError((failure) => ({ ...failure, advice })))
  }
  if (setting === "mode" && modes)
    return link.ask("configure", (agent) => agent.request("session/set_mode", { sessionId, modeId: value }))
  const advice = `Remove "${setting}" from the agent's config.`
  return Effect.fail(unusable("configure", `The agent offers no choice of ${setting}.`, advice))
}

export const openSession = Effect.fnUntraced(function* (
  link: Link,
  { resume }: BackendTurn,
  cwd: string,
  { model, mode }: SessionSettings,
) {
  const can = yield* initialize(link)
  const session = yield* resume === undefined
    ? link.ask("session/new", (agent) => agent.request("session/new", { cwd, mcpServers: [] }))
    : reopen(link, can, resume, cwd)
  if (typeof session?.sessionId !== "string") return yield* Effect.fail(malformed("session/new"))
  if (model !== undefined) yield* choose(link, session, "model", model)
  if (mode !== undefined) yield* choose(link, session, "mode", mode)
  return { sessionId: session.sessionId, takes: can.promptCapabilities ?? {} }
})
