/** What a protocol's decoder and the transport say to each other. */
import type { Limits, ModelEvent } from "keelson/engine"
import { ReplyMeter } from "#internal/engine"
import type { Facts } from "./faults.js"
import { ThinkBlock } from "./think-block.js"

/** Collects what one network chunk decodes to. */
export class Reply {
  readonly #events: Array<ModelEvent> = []
  /** The last event, while it is a delta that has not been taken. */
  #growing: { readonly type: "text" | "reasoning"; text: string } | undefined
  /** Once set, later frames are not read. */
  ending: "finished" | Facts | undefined

  /** The engine counts what is emitted. A decoder counts here what it holds back, such as a call that is not whole yet. */
  readonly withheld: ReplyMeter

  constructor(limits: Limits) {
    this.withheld = new ReplyMeter(limits)
  }

  readonly #think = new ThinkBlock({
    write: (type, text) => this.#write(type, text),
    endReasoning: () => this.#push({ type: "part-end", kind: "reasoning" }),
  })

  delta(type: "text" | "reasoning", text: string): void {
    if (type === "text") this.#think.add(text)
    else this.#write(type, text)
  }

  /** Deltas that arrive together leave as one, so that everything downstream works once a chunk. */
  #write(type: "text" | "reasoning", text: string): void {
    if (this.#growing?.type === type) this.#growing.text += text
    else this.#events.push((this.#growing = { type, text }))
  }

  #push(event: ModelEvent): void {
    this.#growing = undefined
    this.#events.push(event)
  }

  emit(event: ModelEvent): void {
    if (event.type !== "part-end" || event.kind === "text") this.#think.end()
    this.#push(event)
    if (event.type === "finish") this.ending = "finished"
  }

  fail(facts: Facts): void {
    this.ending ??= facts
  }

  take(): Array<ModelEvent> {
    this.#growing = undefined
    return this.#events.splice(0)
  }
}

/** Reads one response of one protocol into a `Reply`. */
export interface Decoder {
  /** One server-sent event. */
  frame(data: string, event: string): void
  /** The JSON of a server that did not stream. */
  whole(body: unknown): void
  /** Whether the terminal event has come. From then on only trailers are awaited, and nothing counts as an error. */
  readonly complete: boolean
  /** Emits `finish`, with whatever was held back for it. */
  finish(): void
}
