/**
 * Ollama drops the start of a prompt that outgrows its context, and says nothing. That context may be smaller than the
 * one that it was given, because it is clamped to the model's. This reports the loss as an overflow, so the engine compacts.
 */
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { Model, ModelMessage, ModelRequest } from "keelson/engine"
import type { Failure, Tokens } from "keelson/protocol"
import { countOf, fieldsOf, parseJson, stringOf } from "../json.js"
import { charactersPerToken, promptSize } from "../output-limit.js"
import type { Endpoint } from "./endpoint.js"

const askMillis = 2000
const longestAnswer = 1024 * 1024
/** About what a chat template adds, in characters. Without it, a short prompt would seem dense in tokens. */
const templateSize = 200

/** What the server counted for an earlier request. */
interface Measure {
  readonly tokens: number
  readonly size: number
}

const tagged = (name: string): string => (/:[^/]*$/.test(name) ? name : `${name}:latest`).toLowerCase()

/** Gives nothing if no Ollama answers, and no `context` while the model is not loaded. */
const askServer = ({ url, init }: Endpoint, name: string) =>
  Effect.tryPromise(async (signal) => {
    const address = url.replace(/(\/v1)?\/(chat\/completions|responses|messages)(?=\?|$)/, "/api/ps")
    const response = await fetch(address, { ...init, method: "GET", signal })
    let text = ""
    for await (const piece of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
      if ((text += piece).length > longestAnswer) return undefined
    }
    const { models } = fieldsOf(parseJson(text))
    if (!Array.isArray(models)) return undefined
    const loaded = models.map(fieldsOf).find((model) => tagged(stringOf(model.name)) === tagged(name))
    return { context: countOf(loaded?.context_length) || undefined }
  }).pipe(
    Effect.timeout(askMillis),
    Effect.orElseSucceed(() => undefined),
  )

const overflow = (stage: Failure["stage"], context: number | undefined): Failure => ({
  _tag: "ContextOverflow",
  stage,
  rule: "silent-truncation",
  message: `The prompt does not fit Ollama's context${context ? ` of ${context} tokens` : ""}, and would lose its start.`,
  advice:
    "Raise OLLAMA_CONTEXT_LENGTH, or choose a model with a larger context. Set limit.context to what `ollama ps` shows.",
})

const estimate = (size: number, earlier: Measure | undefined): number =>
  earlier
    ? earlier.tokens + (size - earlier.size) * Math.min(1, earlier.tokens / (earlier.size + templateSize))
    : size / charactersPerToken

/** Templates leave out the thinking of earlier turns, so a new turn may be shorter by this many tokens at most. */
const thinkingIn = (messages: ReadonlyArray<ModelMessage>): number =>
  messages.reduce(
    (total, { content }) =>
      total + content.reduce((size, part) => size + (part.type === "reasoning" ? part.text.length + 20 : 0), 0),
    0,
  )

/** `setsContext` says that a request has the model loaded anew, so that the context before it means nothing. */
export const refuseTruncation = (
  stream: Model["stream"],
  endpoint: Endpoint,
  name: string,
  setsContext = false,
): Model["stream"] => {
  /** By a request's last message. */
  const measures = new WeakMap<ModelMessage, Measure>()
  const ask = askServer(endpoint, name)

  return (request: ModelRequest) => {
    const { messages } = request
    const size = promptSize(request)
    const shared = messages.slice(0, messages.slice(0, -1).findLastIndex((message) => measures.has(message)) + 1)
    const [lastShared, last] = [shared.at(-1), messages.at(-1)]
    const found = lastShared && measures.get(lastShared)
    // A summary, or a change of tools or instructions, makes the earlier count useless.
    const earlier = found?.size === promptSize({ ...request, messages: shared }) ? found : undefined
    const startsTurn = messages.slice(shared.length).some(({ role }) => role === "user")
    const outgrows = (context = Infinity) => estimate(size, earlier) > context

    const check = Effect.fnUntraced(function* ({ input, cache }: Tokens, known: number | undefined) {
      const tokens = input + cache.read + cache.write
      // The request itself has loaded the model by now.
      const context = known ?? (yield* ask)?.context
      const stalled = earlier && tokens > 0 && tokens + (startsTurn ? thinkingIn(shared) : 0) <= earlier.tokens
      if (stalled || outgrows(context) || tokens >= (context ?? Infinity) - 1)
        return yield* Effect.fail(overflow("stream", context))
      if (last && tokens > 0) measures.set(last, { tokens, size })
    })

    return Stream.unwrap(
      Effect.map(ask, (server): ReturnType<Model["stream"]> => {
        if (!server) return stream(request)
        const context = setsContext ? undefined : server.context
        if (outgrows(context)) return Stream.fail(overflow("request", context))
        return Stream.tap(stream(request), (event) =>
          event.type === "finish" && event.tokens ? check(event.tokens, context) : Effect.void,
        )
      }),
    )
  }
}
