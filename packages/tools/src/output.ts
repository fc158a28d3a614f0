/** Keeps a tool's output within its budget of bytes. The engine knows a cut by its mark, and hides half a secret beside one. */

/** Room for the line that says what was cut or how a command ended. */
const noteBytes = 160
const maxLineLength = 2000
export const cutMark = "… (line cut)"

export const withoutNote = (bytes: number): number => Math.max(0, bytes - noteBytes)

const continues = (byte: number | undefined) => byte !== undefined && (byte & 0xc0) === 0x80

export const firstBytes = (text: string, count: number): string => {
  const bytes = Buffer.from(text)
  let end = count
  while (continues(bytes[end])) end--
  return bytes.toString("utf8", 0, end)
}

const lastBytes = (text: string, count: number): string => {
  const bytes = Buffer.from(text)
  let start = Math.max(0, bytes.length - count)
  while (continues(bytes[start])) start++
  return bytes.toString("utf8", start)
}

/** Enough of a line for `shortLine` to tell that it is too long. */
export const lineStart = (line: string): string => line.slice(0, maxLineLength + 2)

export const shortLine = (line: string): string =>
  line.length <= maxLineLength ? line : `${line.slice(0, maxLineLength).replace(/\p{Surrogate}$/u, "")}${cutMark}`

/** Whole lines, up to a count and a size. */
export class Page {
  readonly lines: Array<string> = []
  readonly #limit: number
  #room: number

  constructor(limit: number, bytes: number) {
    this.#limit = limit
    this.#room = withoutNote(bytes)
  }

  /** False when the line does not fit. The first is cut to fit, so that paging always advances. */
  add(line: string): boolean {
    const size = Buffer.byteLength(line) + 1
    const fits = size <= this.#room
    if (this.lines.length >= this.#limit || (!fits && this.lines.length > 0)) return false
    this.lines.push(fits ? line : firstBytes(line, this.#room) + cutMark)
    this.#room -= size
    return true
  }
}

/** The two ends of a stream of any length. */
export class HeadAndTail {
  readonly #bytes: number
  #head = ""
  #tail = ""
  #total = 0

  constructor(bytes: number) {
    this.#bytes = withoutNote(bytes)
  }

  add(text: string): void {
    this.#total += Buffer.byteLength(text)
    if (this.#head.length < this.#bytes) this.#head += text
    this.#tail += text
    if (this.#tail.length > 2 * this.#bytes) this.#tail = this.#tail.slice(this.#tail.length - this.#bytes)
  }

  get truncated(): boolean {
    return this.#total > this.#bytes
  }

  get text(): string {
    if (!this.truncated) return this.#head
    const half = Math.floor(this.#bytes / 2)
    const head = firstBytes(this.#head, half)
    const tail = lastBytes(this.#tail, half)
    return `${head}\n[… ${this.#total - Buffer.byteLength(head + tail)} bytes cut …]\n${tail}`
  }
}
