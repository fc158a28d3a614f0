/** A server with no parser for its model's reasoning leaves it at the head of the text, between tags. */

const tags = ["think", "thinking", "thought"]

export interface ThinkSink {
  write(type: "text" | "reasoning", text: string): void
  endReasoning(): void
}

/** How many characters at the end of `text` may be the start of `tag`. */
const overlap = (text: string, tag: string): number => {
  const start = text.lastIndexOf("<")
  return start !== -1 && tag.startsWith(text.slice(start)) ? text.length - start : 0
}

export class ThinkBlock {
  readonly #sink: ThinkSink
  #place: "before" | "inside" | "after" | "answer" = "before"
  #closingTag = ""
  #hasThought = false
  /** Text that the next piece may show to be part of a tag. */
  #held = ""

  constructor(sink: ThinkSink) {
    this.#sink = sink
  }

  add(piece: string): void {
    if (this.#place === "answer") return this.#sink.write("text", piece)
    const text = this.#held + piece
    this.#held = ""
    if (this.#place === "before") this.#open(text)
    else if (this.#place === "inside") this.#read(text)
    else if (text.trim() !== "") this.#answer(text.trimStart())
  }

  /** The text has ended. A block that was never closed is reasoning to its end. */
  end(): void {
    const held = this.#held
    this.#held = ""
    if (this.#place === "inside") this.#close(held)
    else if (held !== "") this.#answer(held)
  }

  #open(text: string): void {
    const start = text.trimStart()
    const tag = tags.find((name) => start.startsWith(`<${name}>`))
    if (tag !== undefined) {
      this.#place = "inside"
      this.#closingTag = `</${tag}>`
      this.#read(start.slice(`<${tag}>`.length))
    } else if (tags.some((name) => `<${name}>`.startsWith(start))) this.#held = text
    else this.#answer(text)
  }

  #read(text: string): void {
    const end = text.indexOf(this.#closingTag)
    if (end === -1) {
      const certain = text.length - overlap(text, this.#closingTag)
      this.#held = text.slice(certain)
      return this.#think(text.slice(0, certain))
    }
    this.#close(text.slice(0, end))
    this.add(text.slice(end + this.#closingTag.length))
  }

  #think(text: string): void {
    const thought = this.#hasThought ? text : text.trimStart()
    if (thought === "") return
    this.#hasThought = true
    this.#sink.write("reasoning", thought)
  }

  #close(rest: string): void {
    this.#think(rest)
    if (this.#hasThought) this.#sink.endReasoning()
    this.#place = "after"
  }

  #answer(text: string): void {
    this.#place = "answer"
    this.#sink.write("text", text)
  }
}
