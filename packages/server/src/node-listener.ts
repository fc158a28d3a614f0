/** Serves a handler from `node:http`, and so from Express. */
import type { IncomingMessage, ServerResponse } from "node:http"
import { pipeline } from "node:stream/promises"
import type { Handler } from "./handler.js"

/** A body parser that ran earlier has drained the stream, and left what it read in `body`. */
export type Incoming = IncomingMessage & { readonly body?: unknown }

const bodyOf = (incoming: Incoming) => {
  if (incoming.method === "GET" || incoming.method === "HEAD") return undefined
  if (incoming.readableEnded) {
    const { body } = incoming
    return typeof body === "string" || Buffer.isBuffer(body) ? body.toString() : JSON.stringify(body)
  }
  // Cancelling it leaves the socket open, so that a body over the limit still gets its answer.
  const chunks = incoming[Symbol.asyncIterator]()
  return new ReadableStream<Uint8Array>({
    pull: async (controller) => {
      const { done, value } = await chunks.next()
      return done ? controller.close() : controller.enqueue(value)
    },
  })
}

const toRequest = (incoming: Incoming, signal: AbortSignal): Request => {
  const headers = new Headers()
  for (const [name, value] of Object.entries(incoming.headers)) {
    if (value !== undefined && !name.startsWith(":")) headers.set(name, String(value))
  }
  if (incoming.readableEnded) headers.delete("content-length")
  // Only its origin is taken, so that a `Host` cannot supply a path.
  const { origin } = new URL(`http://${incoming.headers.host ?? "localhost"}`)
  const init = { method: incoming.method ?? "GET", headers, body: bodyOf(incoming) ?? null, duplex: "half", signal }
  return new Request(`${origin}${incoming.url}`, init)
}

export const nodeListener =
  (handler: Handler) =>
  (incoming: Incoming, outgoing: ServerResponse): void => {
    const left = new AbortController()
    outgoing.once("close", () => left.abort())
    const answer = async () => {
      const response = await handler(toRequest(incoming, left.signal))
      // The rest of a refused body would be taken for the next request.
      if (response.status === 413) outgoing.setHeader("connection", "close")
      outgoing.writeHead(response.status, Object.fromEntries(response.headers))
      if (response.body === null) outgoing.end()
      else await pipeline(response.body, outgoing)
    }
    // The handler answers its own failures. What is left is a client that went away, or sent no valid URL.
    answer().catch(() => (outgoing.headersSent ? outgoing.destroy() : outgoing.writeHead(400).end()))
  }
