/** The words of a script. A step answers one model call, and is made of beats. */
import type { ServerResponse } from "node:http"
import * as Duration from "effect/Duration"
import type * as Effect from "effect/Effect"
import type { Tokens } from "keelson/protocol"
import type { ManualReply } from "./manual.js"
import type { ScriptedRequest } from "./request.js"

/** The failures that a provider can cause. The other tags are the engine's own reasons to end a run. */
export const providerFailures = [
  "RateLimited",
  "Overloaded",
  "ServerError",
  "StreamInterrupted",
  "NetworkError",
  "QuotaExhausted",
  "AuthFailed",
  "InvalidRequest",
  "ContentFiltered",
  "ContextOverflow",
  "UnknownFailure",
] as const
export type ProviderFailure = (typeof providerFailures)[number]

export interface RawReply {
  /** With none, or once the reply has begun, `body` is a frame inside the stream. */
  readonly status?: number | undefined
  readonly headers?: Readonly<Record<string, string>> | undefined
  /** Text is sent as it is, and anything else as JSON. */
  readonly body?: unknown
}

export type Beat =
  | { readonly type: "text" | "reasoning"; readonly pieces: ReadonlyArray<string> }
  | { readonly type: "call"; readonly name: string; readonly arguments: string; readonly id: string | undefined }
  | { readonly type: "usage"; readonly tokens: Tokens }
  | { readonly type: "delay"; readonly millis: number }
  | { readonly type: "gate"; readonly name: string }
  | { readonly type: "hang" }
  | { readonly type: "out-of-tokens" }
  | { readonly type: "malformed-call" }
  | { readonly type: "cut"; readonly how: "reset" | "truncated" }
  | { readonly type: "fail"; readonly tag: ProviderFailure; readonly message?: string; readonly retryAfterMs?: number }
  | ({ readonly type: "raw" } & RawReply)
  | { readonly type: "manual"; readonly take: (reply: ManualReply) => Effect.Effect<unknown> }
  | { readonly type: "respond"; readonly write: (response: ServerResponse) => unknown }

export type Step<Request = ScriptedRequest> =
  | Beat
  | ReadonlyArray<Beat>
  | ((request: Request) => Beat | ReadonlyArray<Beat>)

export type Script<Request = ScriptedRequest> =
  | ReadonlyArray<Step<Request>>
  | {
      readonly steps: ReadonlyArray<Step<Request>>
      /** Steps for other conversations, each under some text that its first message holds. */
      readonly subagents?: Readonly<Record<string, ReadonlyArray<Step<Request>>>> | undefined
      /** Answers every call that finds no step left, however many come. */
      readonly otherwise?: Step<Request> | undefined
    }

/** Each argument is one piece of the stream. */
export const say = (...pieces: ReadonlyArray<string>): Beat => ({ type: "text", pieces })

export const think = (...pieces: ReadonlyArray<string>): Beat => ({ type: "reasoning", pieces })

/** Text as `input` is sent as it is, so that it can be broken JSON. */
export const call = (name: string, input: unknown = {}, options: { readonly id?: string | undefined } = {}): Beat => ({
  type: "call",
  name,
  arguments: typeof input === "string" ? input : JSON.stringify(input),
  id: options.id,
})

/** Calls the `task` tool. The subagent's steps go in the script's `subagents`. */
export const delegate = (
  prompt: string,
  { agent = "general", background = false }: { readonly agent?: string; readonly background?: boolean } = {},
): Beat => call("task", { description: prompt.slice(0, 40), prompt, subagent_type: agent, background })

export type UsageCounts = Partial<Record<"input" | "output" | "reasoning" | "cacheRead" | "cacheWrite", number>>

/** The counts do not overlap. */
export const usage = ({ input = 0, output = 0, reasoning = 0, cacheRead = 0, cacheWrite = 0 }: UsageCounts): Beat => ({
  type: "usage",
  tokens: { input, output, reasoning, cache: { read: cacheRead, write: cacheWrite } },
})

/** Waits on Effect's clock. */
export const delay = (duration: Duration.Input): Beat => ({ type: "delay", millis: Duration.toMillis(duration) })

/** Waits until the test opens the gate of this name. */
export const gate = (name: string): Beat => ({ type: "gate", name })

/** Waits until the caller gives up. */
export const hang = (): Beat => ({ type: "hang" })

/** Ends the reply at the output limit. */
export const outOfTokens = (): Beat => ({ type: "out-of-tokens" })

/** Ends the reply as a provider does when it cannot parse the model's call. */
export const malformedCall = (): Beat => ({ type: "malformed-call" })

/** `reset` breaks the connection; `truncated` closes it tidily, with no terminal event. */
export const cut = (how: "reset" | "truncated" = "reset"): Beat => ({ type: "cut", how })

export const fail = (
  tag: ProviderFailure,
  { message, retryAfter }: { readonly message?: string; readonly retryAfter?: Duration.Input } = {},
): Beat => ({
  type: "fail",
  tag,
  ...(message !== undefined && { message }),
  ...(retryAfter !== undefined && { retryAfterMs: Duration.toMillis(retryAfter) }),
})

/** Fails with exactly this reply, and leaves the judging to the caller. */
export const failWith = (reply: RawReply): Beat => ({ ...reply, type: "raw" })

/** Hands the reply to the test, which writes it when it likes. For a model in the same process. */
export const manual = (take: (reply: ManualReply) => Effect.Effect<unknown>): Beat => ({ type: "manual", take })

/** Hands the HTTP response to the test, for bytes that no other beat sends. For `FakeProvider`. */
export const respond = (write: (response: ServerResponse) => unknown): Beat => ({ type: "respond", write })

const endings = new Set<Beat["type"]>(["hang", "out-of-tokens", "malformed-call", "cut", "fail", "raw"])

export const isOutput = ({ type }: Beat): boolean => type === "text" || type === "reasoning" || type === "call"

export const finishReason = (beats: ReadonlyArray<Beat>): "stop" | "tool-calls" | "length" | "malformed" => {
  const last = beats.at(-1)?.type
  if (last === "out-of-tokens") return "length"
  if (last === "malformed-call") return "malformed"
  return beats.some(({ type }) => type === "call") ? "tool-calls" : "stop"
}

export const beatsOf = (step: Beat | ReadonlyArray<Beat>): ReadonlyArray<Beat> => ("type" in step ? [step] : step)

const describeBeat = (beat: Beat): string => {
  switch (beat.type) {
    case "text":
    case "reasoning":
      return `${beat.type === "text" ? "say" : "think"}(${JSON.stringify(beat.pieces.join("").slice(0, 60))})`
    case "call":
    case "gate":
      return `${beat.type}(${JSON.stringify(beat.name)})`
    case "fail":
      return `fail("${beat.tag}")`
    case "raw":
      return `failWith(${beat.status ?? "a frame"})`
    case "out-of-tokens":
      return "outOfTokens()"
    case "malformed-call":
      return "malformedCall()"
    default:
      return `${beat.type}()`
  }
}

export const describeStep = (step: Step<never>): string =>
  typeof step === "function" ? "a computed step" : beatsOf(step).map(describeBeat).join(", ") || "an empty reply"

/** Why these beats cannot be played in this order, if they cannot. */
export const flawInStep = (beats: ReadonlyArray<Beat>): string | undefined => {
  const whole = beats.find(({ type }) => type === "manual" || type === "respond")
  if (whole && beats.length > 1) return `${describeBeat(whole)} is a whole step`
  const early = beats.slice(0, -1).find(({ type }) => endings.has(type))
  if (early) return `nothing can follow ${describeBeat(early)} in one step`
  const last = beats.at(-1)
  return last?.type === "fail" && last.tag === "NetworkError" && beats.some(isOutput)
    ? "a NetworkError comes before any reply; to break a reply that has begun, use cut"
    : undefined
}
