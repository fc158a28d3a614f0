/** ACP as lines of JSON over a pair of byte streams, such as stdin and stdout. */
import { type AnyMessage, ndJsonStream, type Stream } from "@agentclientprotocol/sdk"
import type * as Effect from "effect/Effect"
import { AcpAgent } from "./agent.js"

/** The SDK drops its answers when the input ends, so the end is held back for them. Turns are not waited for. */
const answeringFirst = ({ readable, writable }: Stream): Stream => {
  const writer = writable.getWriter()
  const owed = new Set<unknown>()
  let onAnswered = () => {}
  const incoming = new TransformStream<AnyMessage, AnyMessage>({
    transform: (message, controller) => {
      const isRequest = message.jsonrpc === "2.0" && "id" in message && "method" in message
      if (isRequest && message.method !== "session/prompt") owed.add(message.id)
      controller.enqueue(message)
    },
    flush: () =>
      new Promise((resolve) => {
        // A malformed request may never be answered under its own id.
        const timer = setTimeout(resolve, 5000)
        onAnswered = () => {
          if (owed.size > 0) return
          clearTimeout(timer)
          resolve()
        }
        onAnswered()
      }),
  })
  const write = async (message: AnyMessage) => {
    await writer.write(message)
    if (!("method" in message) && owed.delete(message.id)) onAnswered()
  }
  return { readable: readable.pipeThrough(incoming), writable: new WritableStream({ write }) }
}

/** Serves one client until `input` ends. */
export const serveBytes = (
  input: ReadableStream<Uint8Array>,
  output: WritableStream<Uint8Array>,
): Effect.Effect<void, never, AcpAgent> =>
  AcpAgent.use((agent) => agent.serve(answeringFirst(ndJsonStream(output, input))))
