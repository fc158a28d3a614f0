/** One connection to an ACP agent, past its handshake, with each request as an Effect. */
import * as Acp from "@agentclientprotocol/sdk"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import { falseSuccess, marksFailure } from "./false-success.js"
import { type AgentTarget, openTransport, type TransportFailed } from "./transport.js"

export type Decision = "allow" | "deny"

export interface ClientOptions {
  /** The answer to every permission request. */
  readonly decision: Decision
  /** For each request. 0 is none. */
  readonly requestTimeoutMs: number
  /** Finishes before any later frame is read. It does not hear the history that a load replays. */
  readonly onUpdate: (notification: Acp.SessionNotification) => Effect.Effect<void>
  readonly onPermission: (request: Acp.RequestPermissionRequest) => void
  readonly onFrame?: (direction: "sent" | "received", frame: Acp.AnyMessage) => void
}

/** The agent refused a request (then `code` is JSON-RPC's), broke the protocol, went silent or went away. */
export class AgentFailed extends Data.TaggedError("AgentFailed")<{
  readonly message: string
  readonly code?: number
}> {}

export type AgentClient = Effect.Success<ReturnType<typeof connectAgent>>

const methodNotFound = -32601
const maxErrorLength = 2000

/** The narrowest first. Ids and labels differ from agent to agent, and kinds do not. */
const optionKinds = { allow: ["allow_once", "allow_always"], deny: ["reject_once", "reject_always"] } as const

const choose = (options: ReadonlyArray<Acp.PermissionOption>, decision: Decision): Acp.RequestPermissionOutcome => {
  const [option] = optionKinds[decision].flatMap((kind) => options.filter((offered) => offered.kind === kind))
  return option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" }
}

/** What an update adds to the agent's reply. */
export const replyText = (update: Acp.SessionUpdate): string =>
  update.sessionUpdate === "agent_message_chunk" && hasText(update.content, "text") ? update.content.text : ""

const hasText = <Key extends string>(value: unknown, key: Key): value is Record<Key, string> =>
  Predicate.hasProperty(value, key) && Predicate.isString(value[key])

const isUpdate = (params: unknown): params is Acp.SessionNotification =>
  hasText(params, "sessionId") && Predicate.hasProperty(params, "update") && hasText(params.update, "sessionUpdate")

const lost = ({ message, stderr }: TransportFailed) =>
  new AgentFailed({ message: stderr ? `${message}: ${stderr}` : message })

const refused = (method: string, { code, message, data }: Acp.ErrorResponse) => {
  const details = data === undefined || data === null ? "" : ` ${JSON.stringify(data).slice(0, 2000)}`
  return new AgentFailed({ code, message: `${method} failed: ${message} (${code})${details}` })
}

const within = (ms: number, what: string) => {
  const orElse = () => Effect.fail(new AgentFailed({ message: `${what} got no answer within ${ms} ms` }))
  return <A, R>(effect: Effect.Effect<A, AgentFailed, R>) =>
    ms === 0 ? effect : Effect.timeoutOrElse(effect, { duration: ms, orElse })
}

/** Takes updates out ahead of the SDK, which neither orders them before a reply nor passes kinds that it does not know. */
const tapped = ({ readable, writable }: Acp.Stream, { onUpdate, onFrame }: ClientOptions): Acp.Stream => {
  const writer = writable.getWriter()
  const incoming = new TransformStream<Acp.AnyMessage, Acp.AnyMessage>({
    transform: async (frame, controller) => {
      onFrame?.("received", frame)
      if (!("method" in frame) || frame.method !== "session/update") controller.enqueue(frame)
      else if (isUpdate(frame.params)) await Effect.runPromise(onUpdate(frame.params))
    },
  })
  const write = (frame: Acp.AnyMessage) => {
    onFrame?.("sent", frame)
    return writer.write(frame)
  }
  return { readable: readable.pipeThrough(incoming), writable: new WritableStream({ write }) }
}

const openConnection = Effect.fnUntraced(function* (target: AgentTarget, options: ClientOptions) {
  const transport = yield* openTransport(target).pipe(
    Effect.mapError(lost),
    within(options.requestTimeoutMs, "The connection"),
  )
  const app = Acp.client({ name: "keelson" }).onRequest("session/request_permission", ({ params }) => {
    options.onPermission(params)
    return { outcome: choose(params.options, options.decision) }
  })
  const { agent, signal } = yield* Effect.acquireRelease(
    Effect.sync(() => app.connect(tapped(transport.stream, options))),
    (connection) => Effect.sync(() => connection.close()),
  )
  const explain = (method: string, error: unknown): Effect.Effect<AgentFailed> => {
    if (error instanceof Acp.RequestError) return Effect.succeed(refused(method, error))
    const unexplained = Effect.succeed(new AgentFailed({ message: `${method} failed: ${String(error)}` }))
    return signal.aborted
      ? Effect.raceFirst(Effect.map(transport.ended, lost), Effect.delay(unexplained, 500))
      : unexplained
  }
  return <A>(method: string, send: (context: Acp.ClientContext) => Promise<A>) =>
    Effect.tryPromise(() => send(agent)).pipe(
      Effect.catch(({ cause }) => Effect.flatMap(explain(method, cause), Effect.fail)),
      within(options.requestTimeoutMs, method),
    )
})

export const connectAgent = Effect.fnUntraced(function* (target: AgentTarget, options: ClientOptions) {
  let replaying = false
  /** By session, what an agent has said since it marked the turn as failed. */
  const errorTexts = new Map<string, string>()
  const onUpdate: ClientOptions["onUpdate"] = (notification) => {
    if (replaying) return Effect.void
    const { sessionId, update } = notification
    if (marksFailure(update) || errorTexts.has(sessionId))
      errorTexts.set(sessionId, ((errorTexts.get(sessionId) ?? "") + replyText(update)).slice(0, maxErrorLength))
    return options.onUpdate(notification)
  }
  const unlessFailed = (sessionId: string, stopReason: string) => {
    const text = errorTexts.get(sessionId)
    if (stopReason !== "end_turn" || text === undefined) return Effect.succeed(stopReason)
    return Effect.fail(new AgentFailed({ message: `session/prompt failed: ${falseSuccess(text).message}` }))
  }
  let lastError: Acp.ErrorResponse | undefined
  const onFrame: ClientOptions["onFrame"] = (direction, frame) => {
    if (direction === "received" && !("method" in frame)) lastError = "error" in frame ? frame.error : undefined
    options.onFrame?.(direction, frame)
  }
  const call = yield* openConnection(target, { ...options, onUpdate, onFrame })
  const request = (method: string, params: object) => call(method, (agent) => agent.request(method, params))
  const requestText = (method: string, params: object, key: string) =>
    Effect.flatMap(request(method, params), (answer) => {
      const text = hasText(answer, key) ? answer[key] : undefined
      return text ? Effect.succeed(text) : Effect.fail(new AgentFailed({ message: `${method} gave no ${key}` }))
    })

  const hello = { protocolVersion: Acp.PROTOCOL_VERSION, clientCapabilities: {} }
  const greeting = yield* call("initialize", (agent) =>
    agent.request<Acp.InitializeResponse | null>("initialize", hello),
  )
  if (greeting?.protocolVersion !== Acp.PROTOCOL_VERSION) {
    return yield* new AgentFailed({ message: `The agent speaks protocol ${greeting?.protocolVersion}, not 1` })
  }
  const capabilities = greeting.agentCapabilities
  const reopen =
    !capabilities?.loadSession && capabilities?.sessionCapabilities?.resume ? "session/resume" : "session/load"
  const cancel = (sessionId: string) => call("session/cancel", (agent) => agent.notify("session/cancel", { sessionId }))

  return {
    cancel,
    newSession: (cwd: string) => requestText("session/new", { cwd, mcpServers: [] }, "sessionId"),
    load: (sessionId: string, cwd: string) =>
      Effect.sync(() => (replaying = true)).pipe(
        Effect.andThen(request(reopen, { sessionId, cwd, mcpServers: [] })),
        Effect.ensuring(Effect.sync(() => (replaying = false))),
        Effect.asVoid,
      ),
    /** Gives the stop reason. A turn that is given up on is cancelled, or a remote agent would go on with it. */
    prompt: (sessionId: string, text: string) =>
      Effect.sync(() => errorTexts.delete(sessionId)).pipe(
        Effect.andThen(requestText("session/prompt", { sessionId, prompt: [{ type: "text", text }] }, "stopReason")),
        Effect.onError(() => Effect.ignore(cancel(sessionId))),
        Effect.flatMap((stopReason) => unlessFailed(sessionId, stopReason)),
      ),
    close: (sessionId: string) =>
      request("session/close", { sessionId }).pipe(
        // The SDK turns "no such session" into success, which would hide a mistyped id.
        Effect.tap(() => (lastError ? Effect.fail(refused("session/close", lastError)) : Effect.void)),
        Effect.catch((error) =>
          error.code === methodNotFound ? request("session/stop", { sessionId }) : Effect.fail(error),
        ),
        Effect.asVoid,
      ),
  }
})
