/** keelson as an ACP agent: the handshake, and each method bound to the SDK's connection. */
import * as Acp from "@agentclientprotocol/sdk"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Layer from "effect/Layer"
import { hasProperty, isString } from "effect/Predicate"
import type { Agents, Sessions } from "keelson/engine"
import type { AttachServers } from "./client-servers.js"
import { type Refusal, toRequestError } from "./errors.js"
import { type Handles, makeHandles } from "./handles.js"
import { listSessions, makeMethods } from "./methods.js"
import type { Peer } from "./requests.js"

export interface AcpAgentOptions {
  /** Reported in the handshake. */
  readonly version: string
  /** How long a session stays open for prompts after its last connection ends. Defaults to 30 minutes. */
  readonly sessionTtlMs?: number | undefined
  /** Without it, the MCP servers that a client names are declined. */
  readonly attachServers?: AttachServers | undefined
}

export interface AcpAgentService {
  /** Serves one client until its connection ends. */
  serve(stream: Acp.Stream): Effect.Effect<void>
}

const capabilities: Acp.AgentCapabilities = {
  loadSession: true,
  promptCapabilities: { image: true, embeddedContext: true },
  sessionCapabilities: { list: {}, resume: {}, close: {} },
}

const parseStop = (params: unknown): Acp.CloseSessionRequest => {
  if (hasProperty(params, "sessionId") && isString(params.sessionId)) return { sessionId: params.sessionId }
  throw Acp.RequestError.invalidParams(undefined, "sessionId must be a string")
}

const converse = Effect.fnUntraced(function* (
  stream: Acp.Stream,
  handles: Handles,
  { version, attachServers }: AcpAgentOptions,
) {
  const methods = yield* makeMethods(handles, attachServers)
  const agentCapabilities = { ...capabilities, mcpCapabilities: { http: attachServers !== undefined } }
  const run = yield* FiberSet.makeRuntimePromise<Sessions>()
  let showsForms = false
  const handler =
    <Params, A>(method: (params: Params, peer: Peer) => Effect.Effect<A, Refusal | Acp.RequestError, Sessions>) =>
    ({ params, client, signal }: Acp.AgentHandlerContext<Params>): Promise<A> =>
      run(Effect.mapError(method(params, { client, showsForms }), toRequestError), { signal }).catch(
        (error: unknown) => {
          throw signal.aborted ? Acp.RequestError.requestCancelled() : error
        },
      )

  const app = Acp.agent({ name: "keelson" })
    .onRequest("initialize", ({ params }) => {
      showsForms = Boolean(params.clientCapabilities?.elicitation?.form)
      const agentInfo = { name: "keelson", version }
      return { protocolVersion: Acp.PROTOCOL_VERSION, agentInfo, agentCapabilities, authMethods: [] }
    })
    .onRequest("session/new", handler(methods.create))
    .onRequest("session/load", handler(methods.load))
    .onRequest("session/resume", handler(methods.resume))
    .onRequest("session/list", handler(listSessions))
    .onRequest("session/set_mode", handler(methods.setMode))
    .onRequest("session/prompt", handler(methods.prompt))
    .onRequest("session/close", handler(methods.close))
    .onRequest("session/stop", parseStop, handler(methods.close))
    .onNotification("session/cancel", ({ params }) => void run(methods.cancel(params)).catch(() => {}))

  const connection = yield* Effect.acquireRelease(
    Effect.sync(() => app.connect(stream)),
    (opened) => Effect.sync(() => opened.close()),
  )
  yield* Effect.promise(() => connection.closed)
})

export class AcpAgent extends Context.Service<AcpAgent, AcpAgentService>()("keelson/AcpAgent") {
  static readonly layer = (options: AcpAgentOptions): Layer.Layer<AcpAgent, never, Sessions | Agents> =>
    Layer.effect(
      AcpAgent,
      Effect.gen(function* () {
        const services = yield* Effect.context<Sessions | Agents>()
        const hold = yield* makeHandles(options.sessionTtlMs ?? 30 * 60_000)
        const serve = (stream: Acp.Stream) =>
          hold.pipe(
            Effect.flatMap((handles) => converse(stream, handles, options)),
            Effect.scoped,
            Effect.provideContext(services),
          )
        return { serve }
      }),
    )
}
