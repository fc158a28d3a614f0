/** Turns a response's output items into events, whether they come as deltas, whole, or both. */
import { type Fields, fieldsOf, isFields, itemsOf, stringOf } from "../json.js"
import type { Reply } from "../transport/reply.js"

type Kind = "text" | "reasoning"

const textsOf = (blocks: unknown): ReadonlyArray<string> =>
  itemsOf(blocks)
    .map((block) => stringOf(fieldsOf(block).text) || stringOf(fieldsOf(block).refusal))
    .filter((text) => text !== "")

/** What a part keeps for later requests. `after` is the id of the reasoning that came just before it. */
const keep = (fields: Fields): { readonly metadata?: Record<string, string> } => {
  const entries = Object.entries(fields).flatMap(([key, value]) =>
    typeof value === "string" && value !== "" ? [[key, value] as const] : [],
  )
  return entries.length === 0 ? {} : { metadata: Object.fromEntries(entries) }
}

export class Output {
  readonly #reply: Reply
  /** What the open item of each kind has streamed. */
  readonly #streamed = { text: "", reasoning: "" }
  /** Calls that have begun, by `output_index`. Some gateways change an item's id in every frame. */
  readonly #openCalls = new Map<unknown, { readonly item: Fields; arguments: string }>()
  readonly #doneTypes: Array<unknown> = []
  readonly #doneCalls = new Set<string>()
  #summaryIndex: unknown
  #lastReasoningID: unknown

  constructor(reply: Reply) {
    this.#reply = reply
  }

  get calledTools(): boolean {
    return this.#doneCalls.size > 0
  }

  delta(kind: Kind, text: string): void {
    if (text === "") return
    this.#streamed[kind] += text
    this.#reply.delta(kind, text)
  }

  summaryDelta(index: unknown, text: string): void {
    if (text === "") return
    if (index !== this.#summaryIndex && this.#streamed.reasoning !== "") this.delta("reasoning", "\n\n")
    this.#summaryIndex = index
    this.delta("reasoning", text)
  }

  argumentsDelta(index: unknown, text: string): void {
    const call = this.#openCalls.get(index)
    if (call !== undefined) call.arguments += text
  }

  added(index: unknown, item: Fields): void {
    if (item.type === "function_call") this.#openCalls.set(index, { item, arguments: "" })
  }

  done(index: unknown, item: Fields, cutShort = false): void {
    if (item.type === "message") this.#message(item)
    else if (item.type === "reasoning") this.#reasoning(item)
    else if (item.type === "function_call") this.#call(index, item, cutShort || item.status === "incomplete")
    this.#doneTypes.push(item.type)
    this.#lastReasoningID = item.type === "reasoning" ? item.id : undefined
  }

  /** The terminal event repeats the items, or some, or none. Only those that the stream left unfinished are new. */
  finish(items: ReadonlyArray<unknown>, cutShort: boolean): void {
    const repeated = [...this.#doneTypes]
    for (const [index, item] of items.map(fieldsOf).entries()) {
      const at = repeated.indexOf(item.type)
      if (at === -1) this.done(index, item, cutShort)
      else repeated.splice(at, 1)
    }
    for (const [index, { item }] of this.#openCalls) this.done(index, item, cutShort)
  }

  /** Sends whatever the deltas left out, and gives all of the item's text. */
  #catchUp(kind: Kind, whole: string): string {
    if (whole.startsWith(this.#streamed[kind])) this.delta(kind, whole.slice(this.#streamed[kind].length))
    const text = this.#streamed[kind]
    this.#streamed[kind] = ""
    return text
  }

  #message({ id, phase, content }: Fields): void {
    if (this.#catchUp("text", stringOf(content) || textsOf(content).join("")) === "") return
    const after = this.#lastReasoningID
    this.#reply.emit({ type: "part-end", kind: "text", ...keep({ id: after && id, after, phase }) })
  }

  #reasoning({ id, summary, content, encrypted_content }: Fields): void {
    this.#catchUp("reasoning", textsOf(summary).join("\n\n") || textsOf(content).join(""))
    const kept = encrypted_content ? { id, encrypted_content, after: this.#lastReasoningID } : {}
    this.#reply.emit({ type: "part-end", kind: "reasoning", ...keep(kept) })
  }

  /** No arguments mean `{}`, unless the reply ran out of tokens before they began. */
  #call(index: unknown, item: Fields, cutShort: boolean): void {
    const open = this.#openCalls.get(index)
    this.#openCalls.delete(index)
    const callID = stringOf(item.call_id) || stringOf(open?.item.call_id) || `call_${crypto.randomUUID()}`
    // The terminal event may have finished this call under another index.
    if (item === open?.item && this.#doneCalls.has(callID)) return
    this.#doneCalls.add(callID)
    const text = isFields(item.arguments) ? JSON.stringify(item.arguments) : stringOf(item.arguments)
    const after = this.#lastReasoningID
    this.#reply.emit({
      type: "tool-call",
      callID,
      name: stringOf(item.name) || stringOf(open?.item.name),
      arguments: text || open?.arguments || (cutShort ? "" : "{}"),
      ...keep({ id: after && item.id, after }),
    })
  }
}
