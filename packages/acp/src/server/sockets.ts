/** A WebSocket server on Bun or on Node, which knows nothing of what its frames say. */
import { once } from "node:events"
import type { IncomingMessage } from "node:http"
import type { AddressInfo } from "node:net"
import { constVoid } from "effect/Function"

export interface Socket {
  /** Settles once the peer can take more, or has gone. */
  readonly send: (frame: string) => Promise<void>
  readonly close: () => void
}

export interface Receiver {
  receive?: (frame: string) => void
  end?: () => void
}

export interface Refusal {
  readonly status: number
  readonly headers: Record<string, string>
  readonly message: string
}

interface SocketServerOptions {
  readonly hostname: string
  readonly port: number
  readonly maxFrameBytes: number
  readonly refuse: (caller: { readonly url: string; readonly headers: Record<string, string> }) => Refusal | undefined
  /** The answer to an admitted caller who asks for no WebSocket. */
  readonly notAnUpgrade: Refusal
  readonly open: (socket: Socket, receiver: Receiver) => void
}

interface SocketServer {
  readonly port: number | undefined
  readonly stop: () => void
}

const onBun = async (options: SocketServerOptions): Promise<SocketServer> => {
  const answer = ({ message, ...init }: Refusal) => new Response(message, init)
  const server = Bun.serve<Receiver & { drained?: () => void }>({
    hostname: options.hostname,
    port: options.port,
    fetch: (request, server) => {
      const refusal = options.refuse({ url: request.url, headers: Object.fromEntries(request.headers) })
      if (refusal) return answer(refusal)
      return server.upgrade(request, { data: {} }) ? undefined : answer(options.notAnUpgrade)
    },
    websocket: {
      maxPayloadLength: options.maxFrameBytes,
      open: (socket) => {
        const send = async (frame: string) => {
          const backedUp = socket.send(frame) === -1
          if (backedUp) await new Promise<void>((resolve) => (socket.data.drained = resolve))
        }
        options.open({ send, close: () => socket.close() }, socket.data)
      },
      message: ({ data }, frame) => data.receive?.(frame.toString()),
      drain: ({ data }) => data.drained?.(),
      close: ({ data }) => {
        data.drained?.()
        data.end?.()
      },
    },
  })
  return { port: server.port, stop: () => void server.stop(true) }
}

const onNode = async (options: SocketServerOptions): Promise<SocketServer> => {
  const { createServer } = await import("node:http")
  const { WebSocketServer } = await import("@effect/platform-node-shared/NodeWS")
  const refusalOf = ({ url = "/", headersDistinct }: IncomingMessage) => {
    const headers = Object.entries(headersDistinct).map(([name, values = []]) => [name, values.join(", ")] as const)
    return options.refuse({ url, headers: Object.fromEntries(headers) })
  }
  const server = createServer((request, response) => {
    const { status, headers, message } = refusalOf(request) ?? options.notAnUpgrade
    response.writeHead(status, headers).end(message)
  })
  await once(server.listen(options.port, options.hostname), "listening")
  const sockets = new WebSocketServer({
    server,
    maxPayload: options.maxFrameBytes,
    verifyClient: ({ req }, decide) => {
      const refusal = refusalOf(req)
      decide(!refusal, refusal?.status, refusal?.message, { ...refusal?.headers, "Content-Type": "text/plain" })
    },
  })
  sockets.on("connection", (socket) => {
    const receiver: Receiver = {}
    socket.on("message", (frame: Buffer) => receiver.receive?.(frame.toString()))
    socket.on("close", () => receiver.end?.())
    // An error also closes the socket.
    socket.on("error", constVoid)
    const send = (frame: string) => new Promise<void>((resolve) => socket.send(frame, () => resolve()))
    options.open({ send, close: () => socket.close() }, receiver)
  })
  const stop = () => {
    for (const socket of sockets.clients) socket.terminate()
    server.close().closeAllConnections()
  }
  return { port: (server.address() as AddressInfo).port, stop }
}

export const listenForSockets = process.versions.bun === undefined ? onNode : onBun
