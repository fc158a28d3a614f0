/** Puts tool calls together from their fragments, however a server numbers them. */
import type { ModelEvent } from "keelson/engine"
import { type Fields, fieldsOf, parseJson, stringOf } from "../json.js"

interface Call {
  readonly index: unknown
  id: string
  name: string
  arguments: string
  /** Gemini's thought signature, which it demands back. */
  extra: unknown
}

const argumentsOf = (value: unknown): string =>
  typeof value === "object" && value !== null ? JSON.stringify(value) : stringOf(value)

/** Some servers give every call index 0, or none. Others repeat the name, or change the id, in every fragment. */
const beginsAnother = (open: Call, id: string, name: string, text: string): boolean => {
  if (name === "" || open.name === "") return false
  if (name !== open.name) return true
  if (id !== "" && open.id !== "" && id !== open.id) return open.arguments === "" || isWhole(open)
  return text.trimStart().startsWith("{") && isWhole(open)
}

const isWhole = (call: Call): boolean => parseJson(call.arguments) !== undefined

const freshID = () => `call_${crypto.randomUUID().replaceAll("-", "")}`

export class ToolCalls {
  readonly #calls: Array<Call> = []

  get any(): boolean {
    return this.#calls.length > 0
  }

  add(fragment: Fields): void {
    const index = fragment.index ?? undefined
    const id = stringOf(fragment.id)
    const name = stringOf(fieldsOf(fragment.function).name)
    const text = argumentsOf(fieldsOf(fragment.function).arguments)
    const inSlot = (call: Call) => index === undefined || call.index === index
    let call = this.#calls.findLast((open) => id !== "" && open.id === id && inSlot(open))
    call ??= this.#calls.findLast(inSlot)
    if (call === undefined || beginsAnother(call, id, name, text)) {
      if (id === "" && name === "" && text === "") return
      this.#calls.push((call = { index, id, name, arguments: "", extra: undefined }))
    }
    call.id ||= id
    call.name ||= name
    call.arguments += text
    call.extra ??= fragment.extra_content ?? undefined
  }

  /** No arguments mean `{}`, unless the reply ran out of tokens before they began. */
  events(cutShort: boolean): ReadonlyArray<ModelEvent> {
    return this.#calls.map((call) => ({
      type: "tool-call",
      callID: call.id || freshID(),
      name: call.name,
      arguments: call.arguments || (cutShort ? "" : "{}"),
      ...(call.extra === undefined ? {} : { metadata: { extra_content: call.extra } }),
    }))
  }
}
