/** What model calls have used. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { Tokens, Usage } from "keelson/protocol"
import { noTokens } from "#internal/protocol"
import type { SessionEvent } from "./events/session-event.js"
import type { Limits } from "./limits.js"
import {
  costOf,
  type ModelEvent,
  type ModelMessage,
  type ModelRequest,
  type Prices,
  type ProviderFault,
} from "./model.js"
import { ReplyMeter } from "./reply-meter.js"

/** No call comes near this. A larger count is a provider's slip, and would spend every budget or overflow a sum. */
const mostTokens = 100_000_000

const credible = (count: number): number => (count > 0 && count <= mostTokens ? count : 0)

/** What one call used. A count that cannot be true is taken as not reported. */
export const spending = ({ input, output, reasoning, cache }: Tokens, prices?: Prices) => {
  const tokens: Tokens = {
    input: credible(input),
    output: credible(output),
    reasoning: credible(reasoning),
    cache: { read: credible(cache.read), write: credible(cache.write) },
  }
  return { tokens, cost: costOf(tokens, prices) }
}

const totalOf = ({ input, output, reasoning, cache }: Tokens): number =>
  input + output + reasoning + cache.read + cache.write

/**
 * On the high side: a third of a token for a character of English or code, and a whole one for a character of
 * Chinese, Japanese or Korean.
 */
export const tokensIn = (text: string): number => {
  const wide = /[\u2e80-\uffff]/.test(text) ? text.replace(/[^\u2e80-\uffff]+/g, "").length : 0
  return Math.ceil((text.length - wide) / 3) + wide
}
export const tokensInFile = 1500

const tokensInPart = (part: ModelMessage["content"][number]): number => {
  if (part.type === "file") return tokensInFile
  if (part.type !== "tool") return tokensIn(part.text)
  return tokensIn(JSON.stringify(part.input)) + tokensIn(part.output) + (part.attachments?.length ?? 0) * tokensInFile
}

const estimates = new WeakMap<ModelMessage, number>()

const tokensInMessage = (message: ModelMessage): number => {
  const tokens = estimates.get(message) ?? message.content.map(tokensInPart).reduce((sum, count) => sum + count, 0)
  estimates.set(message, tokens)
  return tokens
}

const tokensInRequest = ({ system, messages, tools }: ModelRequest): number =>
  messages.reduce((sum, message) => sum + tokensInMessage(message), tokensIn(system + JSON.stringify(tools)))

/** Counts one model call as it streams. No call is free, so what the provider does not report is estimated. */
export class CallUsage {
  private request: ModelRequest | undefined
  private reported: Tokens | undefined
  private readonly written = { text: "", reasoning: "" }

  /** Undefined until the request is sent. */
  get tokens(): Tokens | undefined {
    const { request, reported, written } = this
    if (reported || !request) return reported
    const [output, reasoning] = [tokensIn(written.text), tokensIn(written.reasoning)]
    return { ...noTokens, input: tokensInRequest(request), output, reasoning }
  }

  /** A provider charges for a call that fails only if it had begun to answer. */
  get wasAnswered(): boolean {
    return this.reported !== undefined || this.written.text !== "" || this.written.reasoning !== ""
  }

  /** The stream fails, and so closes the model's connection, once the reply passes a limit. It is good for one run. */
  of<E>(
    request: ModelRequest,
    reply: Stream.Stream<ModelEvent, E>,
    limits: Limits,
  ): Stream.Stream<ModelEvent, E | ProviderFault> {
    this.request = request
    const meter = new ReplyMeter(limits)
    return Stream.mapArrayEffect(reply, (events) => {
      for (const event of events) meter.addEvent(event)
      const { fault } = meter
      return fault ? Effect.fail(fault) : Effect.succeed(Arr.map(events, (event) => this.count(event)))
    })
  }

  private count(event: ModelEvent): ModelEvent {
    if (event.type === "text" || event.type === "reasoning") this.written[event.type] += event.text
    if (event.type === "tool-call") this.written.text += event.name + event.arguments
    if (event.type !== "finish") return event
    this.reported = totalOf(spending(event.tokens ?? noTokens).tokens) > 0 ? event.tokens : this.tokens
    return { ...event, tokens: this.reported ?? noTokens }
  }
}

export const dayMs = 86_400_000

/** Usage is kept by the day, as counted in UTC from 1970. */
export const dayOf = (time: number): number => Math.floor(time / dayMs)

export const noUsage: Usage = { tokens: 0, cost: 0 }

export const addUsage = (a: Usage, b: Usage): Usage => ({ tokens: a.tokens + b.tokens, cost: a.cost + b.cost })

/** A copied message was paid for where it was made, so only a commit's own calls count. */
export const spentIn = (events: ReadonlyArray<SessionEvent>): Usage | undefined => {
  let total: Usage | undefined
  for (const event of events) {
    const spent = event._tag === "Replied" ? event : "spent" in event ? event.spent : undefined
    if (!spent) continue
    const tokens = totalOf(spent.tokens)
    if (tokens > 0 || spent.cost > 0) total = addUsage(total ?? noUsage, { tokens, cost: spent.cost })
  }
  return total
}
