/** A `fetch` for AI SDK packages, which would hold a line or an error body in memory however long it grew. */
import { ReplyMeter } from "#internal/engine"
import { directIfLocal } from "#internal/protocol"
import { patientFetch } from "#internal/runtime"

const errorBodyBytes = 1024 * 1024

export const boundedFetch =
  (mostBytes: number) =>
  async (input: string | URL | Request, init?: RequestInit): Promise<Response> => {
    const response = await fetch(input, {
      ...init,
      ...patientFetch,
      ...directIfLocal(input instanceof Request ? input.url : String(input)),
    })
    if (!response.body) return response
    let received = 0
    const counting = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        received += chunk.length
        if (received <= (response.ok ? mostBytes : errorBodyBytes)) return controller.enqueue(chunk)
        // Of a refusal, the status is the fact that matters.
        if (!response.ok) return controller.terminate()
        throw Object.assign(new Error(`The response has over ${mostBytes} bytes`), { code: ReplyMeter.endless.code })
      },
    })
    return new Response(response.body.pipeThrough(counting), response)
  }
