/** ACP over WebSocket: one JSON-RPC message a frame, behind a guard that the host supplies. */
import { DEFAULT_MAX_MESSAGE_BYTES, ndJsonStream } from "@agentclientprotocol/sdk"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import { AcpAgent } from "./agent.js"
import { listenForSockets, type Receiver, type Socket } from "./sockets.js"

export class AcpCannotListen extends Data.TaggedError("AcpCannotListen")<{ readonly message: string }> {}

export interface AcpListenOptions {
  readonly hostname: string
  /** 0 picks a free one. */
  readonly port: number
  /** Says why a caller is refused, as `makeGuard` from `keelson/server` does. */
  readonly guard: (caller: {
    readonly url: string
    readonly headers: Readonly<Record<string, string>>
  }) => { readonly _tag: "Forbidden" | "Unauthorized"; readonly message: string } | undefined
}

const refusals = {
  Forbidden: { status: 403, headers: {} },
  Unauthorized: { status: 401, headers: { "www-authenticate": 'Basic realm="keelson"' } },
}

/** Frames pass through the SDK's line codec, so that both transports answer a bad message alike. */
const streamOf = (socket: Socket, link: Receiver) => {
  const input = new ReadableStream<Uint8Array>({
    start: (controller) => {
      link.receive = (frame) => controller.enqueue(Buffer.from(`${frame.replaceAll("\n", "\t")}\n`))
      link.end = () => controller.close()
    },
    cancel: () => {
      delete link.receive
      delete link.end
    },
  })
  const output = new WritableStream<Uint8Array>({
    write: (line) => socket.send(Buffer.from(line).toString().trimEnd()),
  })
  return ndJsonStream(output, input)
}

/** Listens until the scope closes, and gives the `ws://` address. */
export const serveWebSocket = Effect.fnUntraced(function* ({ hostname, port, guard }: AcpListenOptions) {
  const agent = yield* AcpAgent
  const run = yield* FiberSet.makeRuntime()
  const listen = () =>
    listenForSockets({
      hostname,
      port,
      maxFrameBytes: DEFAULT_MAX_MESSAGE_BYTES,
      refuse: (caller) => {
        const refusal = guard(caller)
        return refusal && { ...refusals[refusal._tag], message: refusal.message }
      },
      notAnUpgrade: {
        status: 426,
        headers: { upgrade: "websocket" },
        message: "This address speaks ACP over WebSocket.",
      },
      open: (socket, link) => void run(Effect.ensuring(agent.serve(streamOf(socket, link)), Effect.sync(socket.close))),
    })
  const cannotListen = (cause: unknown) =>
    new AcpCannotListen({
      message: `Cannot listen on ${hostname}:${port}: ${cause instanceof Error ? cause.message : String(cause)}`,
    })
  const server = yield* Effect.acquireRelease(Effect.tryPromise({ try: listen, catch: cannotListen }), (started) =>
    Effect.sync(started.stop),
  )
  return `ws://${hostname.includes(":") ? `[${hostname}]` : hostname}:${server.port}`
})
