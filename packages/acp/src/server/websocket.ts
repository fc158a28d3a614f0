/** ACP over WebSocket: one JSON-RPC message a frame, behind a guard that the host supplies. */
import { DEFAULT_MAX_MESSAGE_BYTES, ndJsonStream } from "@agentclientprotocol/sdk"
import type { ServerWebSocket } from "bun"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import { AcpAgent } from "./agent.js"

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

interface Link {
  receive?: (frame: string) => void
  drained?: () => void
  end?: () => void
}

const refusals = {
  Forbidden: { status: 403 },
  Unauthorized: { status: 401, headers: { "www-authenticate": 'Basic realm="keelson"' } },
}

/** Frames pass through the SDK's line codec, so that both transports answer a bad message alike. */
const streamOf = (socket: ServerWebSocket<Link>) => {
  const link = socket.data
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
    write: async (line) => {
      const backedUp = socket.send(Buffer.from(line).toString().trimEnd()) === -1
      if (backedUp) await new Promise<void>((resolve) => (link.drained = resolve))
    },
  })
  return ndJsonStream(output, input)
}

/** Listens until the scope closes, and gives the `ws://` address. */
export const serveWebSocket = Effect.fnUntraced(function* ({ hostname, port, guard }: AcpListenOptions) {
  const agent = yield* AcpAgent
  const run = yield* FiberSet.makeRuntime()
  const listen = () =>
    Bun.serve<Link>({
      hostname,
      port,
      fetch: (request, server) => {
        const refusal = guard({ url: request.url, headers: Object.fromEntries(request.headers) })
        if (refusal) return new Response(refusal.message, refusals[refusal._tag])
        if (server.upgrade(request, { data: {} })) return undefined
        return new Response("This address speaks ACP over WebSocket.", {
          status: 426,
          headers: { upgrade: "websocket" },
        })
      },
      websocket: {
        maxPayloadLength: DEFAULT_MAX_MESSAGE_BYTES,
        open: (socket) =>
          void run(
            Effect.ensuring(
              agent.serve(streamOf(socket)),
              Effect.sync(() => socket.close()),
            ),
          ),
        message: ({ data }, frame) => data.receive?.(frame.toString()),
        drain: ({ data }) => data.drained?.(),
        close: ({ data }) => {
          data.drained?.()
          data.end?.()
        },
      },
    })
  const cannotListen = (cause: unknown) =>
    new AcpCannotListen({
      message: `Cannot listen on ${hostname}:${port}: ${cause instanceof Error ? cause.message : String(cause)}`,
    })
  const server = yield* Effect.acquireRelease(Effect.try({ try: listen, catch: cannotListen }), (started) =>
    Effect.sync(() => void started.stop(true)),
  )
  return `ws://${hostname.includes(":") ? `[${hostname}]` : hostname}:${server.port}`
})
