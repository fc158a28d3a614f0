/** A protocol's client, connected to `FakeProvider` as a vendor, with the test writing the bytes of each reply. */
import { Effect, Queue, Stream } from "effect"
import { FakeProvider, respond } from "keelson/testing"

export const user = (text) => ({ role: "user", content: [{ type: "text", text }] })
export const ask = (request = {}) => ({ sessionID: "ses_1", system: "", messages: [user("hi")], tools: [], ...request })

/** A whole picture of one pixel, in base64. */
export const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

/** `inspect` asserts what keelson promises of every request, beyond what the vendor demands. */
export const connect = Effect.fnUntraced(function* (protocol, write, { vendor, inspect = (_call) => {}, ...options }) {
  const arrivals = yield* Queue.unbounded()
  const otherwise = (call) => {
    inspect(call)
    return respond((response) => {
      write(response)
      Queue.offerUnsafe(arrivals, response)
    })
  }
  const provider = yield* FakeProvider.make({ steps: [], otherwise }, { vendor })
  const { baseURL, url, received } = provider
  const address = vendor === "anthropic" ? url : baseURL
  const model = protocol({ apiKey: "test-key", baseURL: address, ...options })
  const events = (request) => Stream.runCollect(model.stream(ask(request)))
  return {
    baseURL: address,
    model,
    requests: received,
    events,
    fault: (request) => Effect.flip(events(request)),
    sent: (request) => Effect.map(events(request), () => received.at(-1).raw),
    arrival: Queue.take(arrivals),
    hangUp: provider.cancelled(1),
  }
})
