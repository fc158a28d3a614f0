/** Live spans round a model's or a tool's work, so that its own spans nest and its logs name the session. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { constVoid } from "effect/Function"
import * as Tracer from "effect/Tracer"
import { Failure, ModelRef, Tokens } from "keelson/protocol"
import { RunSpans } from "../ports/run-spans.js"

type Attributes = Readonly<Record<string, string | number | ReadonlyArray<string> | undefined>>

/** `error.type` is a tag and never a message, which may quote a prompt or a file. */
export type Annotate = (attributes: Attributes) => void

const operations = { chat: "client", execute_tool: "internal" } as const

export const makeInSpan = Effect.gen(function* () {
  const { within } = yield* RunSpans
  const clock = yield* Clock.Clock
  return <A, E>(
    sessionID: string,
    [operation, subject]: readonly [keyof typeof operations, string],
    attributes: Attributes,
    body: (annotate: Annotate) => Effect.Effect<A, E>,
  ): Effect.Effect<A, E> => {
    const conversation = { "gen_ai.conversation.id": sessionID }
    const traced = Effect.flatMap(
      Effect.makeSpan(`${operation} ${subject}`, { kind: operations[operation] }),
      (span) => {
        let error: unknown
        const annotate: Annotate = (more) => {
          error ??= more["error.type"]
          for (const key in more) if (more[key] !== undefined) span.attribute(key, more[key])
        }
        annotate({ "gen_ai.operation.name": operation, ...attributes })
        const end = () => span.end(clock.currentTimeNanosUnsafe(), error === undefined ? Exit.void : Exit.fail(error))
        return Effect.ensuring(Effect.withParentSpan(body(annotate), span), Effect.sync(end))
      },
    )
    // Effect's default tracer sends spans nowhere.
    const work = Tracer.Tracer.use((tracer) =>
      tracer === Tracer.nativeTracer ? body(constVoid) : Effect.annotateSpans(traced, conversation),
    )
    return within(sessionID, Effect.annotateLogs(work, conversation))
  }
})

/** The conventions' names, by the ids that the catalog, OpenCode and the AI SDK use. Any other id stands as it is. */
const providerNames = new Map([
  ["google", "gcp.gemini"],
  ["gemini", "gcp.gemini"],
  ["google-vertex", "gcp.vertex_ai"],
  ["google-vertex-anthropic", "gcp.vertex_ai"],
  ["googleVertex", "gcp.vertex_ai"],
  ["vertex", "gcp.vertex_ai"],
  ["amazon-bedrock", "aws.bedrock"],
  ["bedrock", "aws.bedrock"],
  ["azure", "azure.ai.openai"],
  ["azure-cognitive-services", "azure.ai.openai"],
  ["mistral", "mistral_ai"],
  ["moonshot", "moonshot_ai"],
  ["moonshotai", "moonshot_ai"],
  ["xai", "x_ai"],
  ["watsonx", "ibm.watsonx.ai"],
])

export const modelAttributes = ({ providerID, modelID }: ModelRef): Attributes => ({
  "gen_ai.provider.name": providerNames.get(providerID) ?? providerID,
  "gen_ai.request.model": modelID,
})

/** The conventions count cached tokens as input, and reasoning as output. */
export const replyAttributes = (
  finish: string,
  { input, output, reasoning, cache }: Tokens,
  cost: number,
): Attributes => ({
  "gen_ai.response.finish_reasons": [finish],
  "gen_ai.usage.input_tokens": input + cache.read + cache.write,
  "gen_ai.usage.output_tokens": output + reasoning,
  "gen_ai.usage.cache_read.input_tokens": cache.read,
  "gen_ai.usage.cache_creation.input_tokens": cache.write,
  "keelson.cost": cost,
})

export const failureAttributes = ({ _tag, status }: Failure): Attributes => ({
  "error.type": _tag,
  "http.response.status_code": status,
})
