/** An AI SDK language model as a `Model`. Nothing of the SDK is loaded: its specification is plain data. */
import type * as Sdk from "@ai-sdk/provider"
import * as Cause from "effect/Cause"
import * as Channel from "effect/Channel"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Queue from "effect/Queue"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import type { Attachment, Failure, Metadata, ModelRef } from "keelson/protocol"
import { withFacts } from "../catalog/facts.js"
import { Limits } from "../domain/limits.js"
import { type Model, type ModelEvent, type ModelRequest, ProviderFault } from "../domain/model.js"
import { ReplyMeter } from "../domain/reply-meter.js"
import { watchdogIn } from "../domain/watchdog.js"
import { withPortableNames } from "../domain/tool-names.js"
import { faultOf, refused } from "./faults.js"
import { makePrompt } from "./prompt.js"
import { cut, readReply } from "./reply.js"

/** What `google("gemini-2.5-flash")` and its like give. Specifications v2, v3 and v4 are spoken. */
export interface AiSdkModel {
  readonly specificationVersion: string
  readonly provider: string
  readonly modelId: string
  doStream(options: never): PromiseLike<unknown>
}

export type AnyModel = Model | AiSdkModel

export interface AiSdkOptions extends Partial<Omit<Model, "stream">> {
  /** As in `streamText`: each provider's own settings, under its name. */
  readonly providerOptions?: Readonly<Record<string, Metadata>> | undefined
  /** Tools that the provider runs itself, by name, such as `{ google_search: google.tools.googleSearch({}) }`. */
  readonly providerTools?: Readonly<Record<string, { readonly id?: string; readonly args?: unknown }>> | undefined
  readonly headers?: Readonly<Record<string, string>> | undefined
  /** Milliseconds to wait for the stream to open, and then between its parts. Each defaults to five minutes. */
  readonly timeout?: number | false | undefined
  readonly chunkTimeout?: number | false | undefined
}

const mostWarnings = 100
const millis = (setting: number | false = 300_000): number => (setting === false ? Infinity : setting)

/** A provider's name ends in the API that it uses, as in `azure.responses`. */
export const aiSdkRef = ({ provider, modelId }: AiSdkModel): ModelRef => ({
  providerID: provider.replace(/^google\.vertex/, "google-vertex").replace(/\..*/, ""),
  modelID: modelId,
})

/** Bedrock and Vertex wrap the maker's id, as in `us.anthropic.claude-haiku-4-5-20251001-v1:0`. */
const makersID = (id: string): string => id.replace(/^([\w-]+\.)?(anthropic|openai)\.|(-v\d+(:\d+)?|@\w+)$/g, "")

/** `id` is the provider's name for the model, when `modelID` is an alias. */
export const aiSdkFacts = (options: AiSdkOptions & { readonly modelID: string }, id = options.modelID) => {
  const { limit, prices, accepts } = withFacts({ ...options, id: makersID(id) })
  return { limit, prices, accepts }
}

/** The catalog gives the limits and the prices that `options` leaves out. */
export const fromAiSdk = (given: AiSdkModel, options: AiSdkOptions = {}): Model => {
  const { providerOptions, providerTools = {}, headers, timeout, chunkTimeout, ...stated } = options
  const usual = aiSdkRef(given)
  const facts = { ...stated, ...aiSdkFacts({ ...stated, ...usual }) }
  const self = { providerID: facts.providerID ?? usual.providerID, modelID: facts.modelID ?? usual.modelID }
  const name = `${self.providerID}/${self.modelID}`
  const version = given.specificationVersion
  if (!/^v[234]$/.test(version)) {
    const failure = refused(`${name} follows the AI SDK's specification ${version}. keelson takes v2, v3 and v4.`)
    return { ...facts, ...self, stream: () => Stream.fail(failure) }
  }
  const model = given as unknown as Sdk.LanguageModelV4

  let urls: Readonly<Record<string, ReadonlyArray<RegExp>>> | undefined
  const takesUrl = ({ mime, url }: Attachment) =>
    Object.entries(urls ?? {}).some(
      ([type, forms]) =>
        mime.startsWith(type.replace(/\*.*/, "")) && forms.some((form) => url.toLowerCase().search(form) >= 0),
    )
  const promptOf = makePrompt(self, version, takesUrl)
  const type = version === "v2" ? "provider-defined" : "provider"
  const ownTools = Object.entries(providerTools).map(([name, { id, args = {} }]) => ({ type, name, id, args }))

  const open = async (request: ModelRequest, abortSignal: AbortSignal) => {
    urls ??= await model.supportedUrls
    const tools = [
      ...request.tools.map(({ name, description, parameters: inputSchema }) => ({
        type: "function",
        name,
        description,
        inputSchema,
      })),
      ...ownTools,
    ]
    const { stream } = await model.doStream({
      prompt: promptOf(request),
      ...(tools.length > 0 && { tools, toolChoice: { type: request.toolChoice ?? "auto" } }),
      maxOutputTokens: facts.limit?.output,
      temperature: request.temperature,
      topP: request.topP,
      providerOptions,
      headers,
      abortSignal,
    } as Sdk.LanguageModelV4CallOptions)
    return stream.getReader()
  }

  const warned = new Set<string>()
  const shortestMs = Math.max(1, Math.min(millis(timeout), millis(chunkTimeout)))
  const call = Effect.fnUntraced(function* (request: ModelRequest, scope: Scope.Scope) {
    const context = yield* Effect.context<never>()
    const limits = Context.get(context, Limits)
    const queue = yield* Queue.unbounded<ModelEvent, ProviderFault | Failure | Cause.Done>()
    const controller = new AbortController()
    let reader: ReadableStreamDefaultReader<Sdk.LanguageModelV4StreamPart> | undefined
    let ending: "finished" | "failed" | undefined
    const patience = () => millis(reader ? chunkTimeout : timeout)
    const stage = () => (reader ? "stream" : "request")
    const end = (fault?: ProviderFault | Failure) => {
      if (ending) return
      ending = fault ? "failed" : "finished"
      if (fault) Queue.failCauseUnsafe(queue, Cause.fail(fault))
      else Queue.endUnsafe(queue)
    }
    const warn = (warning: string) => {
      if (warned.has(warning) || warned.size >= mostWarnings) return
      warned.add(warning)
      Effect.runForkWith(context)(Effect.logWarning(`${name}: ${warning.slice(0, 500)}`))
    }
    // The pump may outrun the engine, and a package holds a call's arguments until they are whole, so both count here.
    const [emitted, withheld] = [new ReplyMeter(limits), new ReplyMeter(limits)]
    const emit = (event: ModelEvent) => {
      emitted.addEvent(event)
      Queue.offerUnsafe(queue, event)
    }
    const readPart = readReply({ emit, end, warn }, given.provider)
    const read = (part: Sdk.LanguageModelV4StreamPart) => {
      if (part.type === "tool-input-start") withheld.addPart()
      withheld.add(part.type === "tool-input-delta" ? part.delta.length : 0)
      readPart(part)
      const fault = emitted.fault ?? withheld.fault
      if (fault) end(fault)
    }
    let released: Promise<void> | undefined
    const release = () => void (released ??= reader?.cancel().catch(() => {}))
    const watchdog = yield* watchdogIn(scope, {
      shortestMs,
      onSilence: () =>
        end(new ProviderFault({ stage: stage(), transport: "silence", detail: `Nothing came for ${patience()} ms` })),
      onClose: () => {
        // The signal goes first: cancelling a stream does not reach a request that is still waiting.
        if (ending !== "finished") controller.abort()
        ending ??= "failed"
        release()
      },
    })
    // Outside the fiber, so that the parts of one network chunk reach the engine as one batch.
    const pump = async () => {
      watchdog.expectWithin(patience())
      reader = await open(request, controller.signal)
      for (;;) {
        if (ending) return
        watchdog.expectWithin(patience())
        const next = await reader.read()
        if (next.done) end(cut())
        else if (!ending) read(next.value)
      }
    }
    void pump()
      .catch((error: unknown) => end(faultOf(error, stage())))
      .finally(release)
    return Queue.takeAll(queue)
  })

  const stream: Model["stream"] = (request) =>
    Stream.fromChannel(Channel.fromTransform((_, scope) => call(request, scope)))
  return { ...facts, ...self, stream: withPortableNames(stream) }
}

export const isModel = (value: unknown): value is AnyModel =>
  ["doStream", "stream"].some((name) => Predicate.hasProperty(value, name) && Predicate.isFunction(value[name]))

const adapted = new WeakMap<AiSdkModel, Model>()

/** One object always gives the same `Model`, since models are told apart by identity. */
export const toModel = (given: AnyModel): Model => {
  if (!("doStream" in given)) return given
  const model = adapted.get(given) ?? fromAiSdk(given)
  adapted.set(given, model)
  return model
}
