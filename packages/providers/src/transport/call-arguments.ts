/** A tool call's arguments as they stream: in pieces, as snapshots that grow, or in pieces and then whole. */
import { isDeepStrictEqual } from "node:util"
import { parseJson, stringOf } from "../json.js"

/** Some servers send the object instead of its JSON. */
export const argumentText = (value: unknown): string =>
  typeof value === "object" && value !== null ? JSON.stringify(value) : stringOf(value)

export const opensObject = (text: string): boolean => /^\s*\{/.test(text)

export const isBlank = (text: string): boolean => /^\s*(\{\s*\}\s*)?$/.test(text)

export const sameArguments = (a: string, b: string): boolean =>
  a === b || isDeepStrictEqual(parseJson(a || "{}") ?? a, parseJson(b || "{}") ?? b)

const isWhole = (text: string): boolean => text.trimEnd().endsWith("}") && parseJson(text) !== undefined

/** A piece that repeats all before it may be a snapshot or a nested object, so both readings are kept to the end. */
export class CallArguments {
  #joined = ""
  #snapshot = ""

  add(piece: string): void {
    // Some servers open with `{}`, and then send the real arguments.
    if (this.#joined === "{}" && opensObject(piece)) this.#joined = this.#snapshot = ""
    this.#joined += piece
    const repeats = piece.length >= this.#snapshot.length && piece.startsWith(this.#snapshot)
    this.#snapshot = repeats ? piece : this.#snapshot + piece
  }

  get empty(): boolean {
    return this.#joined === ""
  }

  get whole(): boolean {
    return isWhole(this.text)
  }

  get text(): string {
    const differ = this.#snapshot.length !== this.#joined.length
    return differ && !isWhole(this.#joined) && isWhole(this.#snapshot) ? this.#snapshot : this.#joined
  }
}
