/** Reads an Anthropic message, streamed or whole. Its terminal event is the one with a `stop_reason`. */
import type { Tokens } from "keelson/protocol"
import { countOf, type Fields, fieldsOf, isFields, itemsOf, parseJson, stringOf } from "../json.js"
import { argumentText, CallArguments, sameArguments } from "../transport/call-arguments.js"
import { isErrorFrame } from "../transport/error-frames.js"
import { bodyOf, type Facts } from "../transport/faults.js"
import { finalReason, isIncomplete, type Reason, reasonOf } from "../transport/finish-reasons.js"
import type { Decoder, Reply } from "../transport/reply.js"

const refused = (details: Fields): Facts => ({
  body: { error: { code: "content_filter", message: stringOf(details.explanation) || "The model refused to reply." } },
})

/** `input_tokens` leaves out what was cached, but `output_tokens` includes thinking. */
const tokensOf = (usage: Fields): Tokens => {
  const reasoning = countOf(fieldsOf(usage.output_tokens_details).thinking_tokens)
  return {
    input: countOf(usage.input_tokens),
    output: Math.max(0, countOf(usage.output_tokens) - reasoning),
    reasoning,
    cache: { read: countOf(usage.cache_read_input_tokens), write: countOf(usage.cache_creation_input_tokens) },
  }
}

interface Block {
  readonly start: Fields
  readonly json: CallArguments
  signature: string
}

export class MessageDecoder implements Decoder {
  readonly #reply: Reply
  readonly #open = new Map<unknown, Block>()
  /** A call waits for what follows it, which tells no arguments from arguments that were cut off. */
  #heldCall: Block | undefined
  readonly #calls: Array<{ readonly start: Fields; readonly text: string }> = []
  #reason: Reason | undefined
  #usage: Record<string, unknown> | undefined

  constructor(reply: Reply) {
    this.#reply = reply
  }

  get complete(): boolean {
    return this.#reason !== undefined
  }

  frame(data: string, event: string): void {
    const frame = parseJson(data)
    if (event === "error" || isErrorFrame(fieldsOf(frame))) this.#fail({ body: bodyOf(data) })
    else if (isFields(frame)) this.#read(stringOf(frame.type) || event, frame)
    else if (event !== "ping" && data.trim() !== "" && data.trim() !== "[DONE]") {
      this.#fail({ transport: "malformed", detail: "A frame is not JSON", body: bodyOf(data) })
    }
  }

  whole(body: unknown): void {
    const message = fieldsOf(body)
    if (isErrorFrame(message)) return this.#fail({ body })
    if (!Array.isArray(message.content)) {
      return this.#fail({ transport: "malformed", detail: "The response is not a message", body })
    }
    for (const block of itemsOf(message.content)) {
      this.#startBlock(0, fieldsOf(block))
      this.#stopBlock(0)
    }
    this.#count(message.usage)
    this.#stop(message)
    if (this.#reply.ending === undefined) this.finish()
  }

  finish(): void {
    for (const index of this.#open.keys()) this.#stopBlock(index)
    const stated = this.#reason ?? "stop"
    this.#releaseCall(isIncomplete(stated))
    const reason = finalReason(stated, this.#calls.length > 0)
    this.#reply.emit({ type: "finish", reason, ...(this.#usage && { tokens: tokensOf(this.#usage) }) })
  }

  #fail(facts: Facts): void {
    if (this.complete) this.finish()
    else this.#reply.fail(facts)
  }

  #read(type: string, frame: Fields): void {
    switch (type) {
      case "content_block_delta":
        return this.#extendBlock(frame.index, fieldsOf(frame.delta))
      case "content_block_start":
        return this.#startBlock(frame.index, fieldsOf(frame.content_block))
      case "content_block_stop":
        return this.#stopBlock(frame.index)
      case "message_start":
        return this.#count(fieldsOf(frame.message).usage)
      case "message_delta":
        this.#count(frame.usage)
        return this.#stop(fieldsOf(frame.delta))
      case "message_stop":
        if (this.complete) return this.finish()
        // A gateway may append this to a stream that was cut.
        return this.#fail({ transport: "truncated", detail: "The stream ended with no stop reason" })
    }
  }

  /** Counts are running totals. A later frame may leave one out, or give null or zero for it. */
  #count(usage: unknown): void {
    if (!isFields(usage)) return
    this.#usage ??= {}
    for (const [name, value] of Object.entries(usage)) if (value) this.#usage[name] = value
  }

  #stop({ stop_reason, stop_details }: Fields): void {
    if (stop_reason === "refusal") this.#fail(refused(fieldsOf(stop_details)))
    else if (stop_reason && !isIncomplete(this.#reason ?? "stop")) this.#reason = reasonOf(stringOf(stop_reason))
  }

  #startBlock(index: unknown, start: Fields): void {
    const open = this.#open.get(index)
    // Gateways give several blocks one index, and announce a call again when they send it whole.
    if (open?.start.id && open.start.id === start.id && !open.json.whole) this.#open.delete(index)
    else if (open !== undefined) this.#stopBlock(index)
    this.#releaseCall(false)
    this.#open.set(index, { start, json: new CallArguments(), signature: "" })
    this.#reply.withheld.addPart()
    this.#extendBlock(index, start)
  }

  #extendBlock(index: unknown, { text, thinking, partial_json, signature }: Fields): void {
    if (text) this.#reply.delta("text", stringOf(text))
    if (thinking) this.#reply.delta("reasoning", stringOf(thinking))
    const block = this.#open.get(index) ?? [...this.#open.values()].at(-1)
    if (block === undefined) return
    const piece = argumentText(partial_json)
    this.#reply.withheld.add(piece.length + stringOf(signature).length)
    block.json.add(piece)
    block.signature += stringOf(signature)
  }

  #stopBlock(index: unknown): void {
    const block = this.#open.get(index)
    if (block === undefined) return
    this.#open.delete(index)
    const { type, data } = block.start
    if (type === "tool_use") {
      this.#releaseCall(false)
      this.#heldCall = block
    } else if (type === "thinking" || type === "redacted_thinking") {
      const metadata = type === "thinking" ? { signature: block.signature } : { redactedData: stringOf(data) }
      this.#reply.emit({ type: "part-end", kind: "reasoning", metadata })
    }
  }

  #releaseCall(cutShort: boolean): void {
    if (this.#heldCall === undefined) return
    const { start, json } = this.#heldCall
    this.#heldCall = undefined
    const given = argumentText(start.input) || "{}"
    const text = json.text || (cutShort && given === "{}" ? "" : given)
    const resent = this.#calls.some(
      (call) => call.start.id === start.id && call.start.name === start.name && sameArguments(call.text, text),
    )
    if (resent && start.id) return
    this.#calls.push({ start, text })
    this.#reply.emit({
      type: "tool-call",
      callID: stringOf(start.id) || `toolu_${crypto.randomUUID().replaceAll("-", "")}`,
      name: stringOf(start.name),
      arguments: text,
    })
  }
}
