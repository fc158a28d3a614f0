/** One attempt's reply as it streams. It lives in memory only, and is stored once, when it is whole. */
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"
import type { Metadata, ReasoningPart, TextPart } from "keelson/protocol"
import { noTokens } from "#internal/protocol"
import type { ReplyCall, ReplyText } from "../domain/events/steps.js"
import { deeperThan } from "../domain/json.js"
import type { ModelEvent, Prices } from "../domain/model.js"
import { type News, partNews } from "../domain/news.js"
import type { Step } from "../domain/state.js"
import type { Tool } from "../domain/tool.js"
import { spending } from "../domain/usage.js"
import type { Env } from "../machine/env.js"
import type { Reply } from "../machine/steps/attempts.js"

type Growing = { -readonly [Key in keyof ReplyText]: ReplyText[Key] }

const parseArguments = (text: string, depth: number): Result.Result<Metadata, string> => {
  const parsed = Result.try((): unknown => (text.trim() === "" ? {} : JSON.parse(text)))
  if (Result.isFailure(parsed)) return Result.fail(`The arguments were not valid JSON: ${text.slice(0, 200)}`)
  if (!Predicate.isObject(parsed.success)) return Result.fail("The arguments must be a JSON object.")
  if (deeperThan(parsed.success, depth)) return Result.fail(`The arguments are nested over ${depth} levels deep.`)
  return Result.succeed(parsed.success)
}

const cutByLimit = "Not run. The reply reached the output limit before this call was complete. Send less at a time."

export class ReplyBuffer {
  readonly sessionID: string
  readonly messageID: string
  private readonly env: Env
  private readonly callsBefore: number
  private readonly parts: Array<Growing | ReplyCall> = []
  private readonly unusable = new Map<string, string>()
  private readonly callIDs = new Set<string>()
  private open: Growing | undefined
  /** The newest part of each kind that has had no end. llama.cpp ends a thought only after the text that follows it. */
  private readonly unended = new Map<ReplyText["type"], Growing>()
  private lastCall: { readonly id: string; readonly blank: boolean } | undefined
  private finish: Extract<ModelEvent, { type: "finish" }> | undefined

  constructor(sessionID: string, step: Step, env: Env) {
    this.sessionID = sessionID
    this.messageID = step.id
    this.callsBefore = step.calls.length
    this.env = env
  }

  /** False once its text has been stored or thrown away. An outside agent's is stored with each call that it makes. */
  continues(step: Step | undefined): boolean {
    return step?.phase._tag === "Calling" && step.id === this.messageID && step.calls.length === this.callsBefore
  }

  /** Gives what subscribers should hear, with neighbouring deltas merged. */
  add(events: ReadonlyArray<ModelEvent>, now: number): ReadonlyArray<News> {
    const news: Array<News> = []
    const grown = new Map<Growing, string>()
    const flush = () => {
      for (const [part, delta] of grown) news.push(this.delta(part, delta))
      grown.clear()
    }
    const partOf = (type: ReplyText["type"]): Growing => {
      if (this.open?.type === type) return this.open
      flush()
      this.open = { type, id: this.env.nextID("prt"), text: "", start: now, end: now }
      this.parts.push(this.open)
      this.unended.set(type, this.open)
      news.push(partNews(this.view(this.open)))
      return this.open
    }
    for (const event of events) {
      if (this.finish) break
      if (event.type === "finish") this.finish = event
      else if (event.type === "tool-call") this.addCall(event)
      else if (event.type === "part-end") {
        if (event.metadata) (this.unended.get(event.kind) ?? partOf(event.kind)).metadata = event.metadata
        this.unended.delete(event.kind)
        if (this.open?.type === event.kind) this.open = undefined
      } else if (event.text !== "") {
        const part = partOf(event.type)
        part.text += event.text
        part.end = now
        grown.set(part, (grown.get(part) ?? "") + event.text)
      }
    }
    flush()
    return news
  }

  /** The text so far, as it would be stored. */
  texts(): ReadonlyArray<ReplyText> {
    return this.parts.filter((part) => part.type !== "tool").map((part) => ({ ...part }))
  }

  /** The text so far, as clients see it. */
  views(): ReadonlyArray<TextPart | ReasoningPart> {
    return this.texts().map((part) => this.view(part))
  }

  /** Undefined unless the model said that the reply is complete. */
  whole(tools: ReadonlyArray<Tool>, prices: Prices | undefined): Reply | undefined {
    if (!this.finish) return undefined
    const { reason, tokens = noTokens } = this.finish
    const parts = this.parts.map((part) => {
      if (part.type !== "tool") return { ...part }
      const tool = tools.find(({ name }) => name === part.tool)
      return tool ? { ...part, parallel: tool.parallel, readOnly: tool.readOnly } : { ...part, madeUp: true }
    })
    const cutCall = reason === "length" && this.lastCall && (this.lastCall.blank || this.unusable.has(this.lastCall.id))
    if (cutCall && this.lastCall) this.unusable.set(this.lastCall.id, cutByLimit)
    const finish = reason === "stop" && parts.some(({ type }) => type === "tool") ? "tool-calls" : reason
    return { event: { _tag: "Replied", parts, finish, ...spending(tokens, prices) }, unusable: this.unusable }
  }

  private view({ id, type, text, start }: ReplyText): TextPart | ReasoningPart {
    return { id, sessionID: this.sessionID, messageID: this.messageID, type, text, time: { start } }
  }

  private delta({ id: partID, text }: ReplyText, delta: string): News {
    const { sessionID, messageID } = this
    const offset = text.length - delta.length
    return { type: "message.part.delta", properties: { sessionID, messageID, partID, field: "text", delta, offset } }
  }

  private addCall(call: Extract<ModelEvent, { type: "tool-call" }>): void {
    const id = this.env.nextID("prt")
    const parsed = parseArguments(call.arguments, this.env.limits.jsonDepth)
    if (Result.isFailure(parsed)) this.unusable.set(id, parsed.failure)
    this.lastCall = { id, blank: call.arguments.trim() === "" }
    // Results are paired by call id, so a missing or repeated one is replaced.
    const taken = call.callID === "" || this.callIDs.has(call.callID)
    this.callIDs.add(call.callID)
    const input = Result.isSuccess(parsed) ? parsed.success : {}
    this.parts.push({
      type: "tool",
      id,
      callID: taken ? id : call.callID,
      tool: call.name,
      input,
      metadata: call.metadata,
    })
    this.open = undefined
  }
}
