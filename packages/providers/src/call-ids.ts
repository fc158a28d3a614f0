/** Renames the tool calls whose ids a protocol would refuse: those of the wrong form, and repeats within a request. */
import { createHash } from "node:crypto"
import type { ModelMessage } from "keelson/engine"

type Assistant = Extract<ModelMessage, { role: "assistant" }>
type History = ReadonlyArray<ModelMessage>

/** The ids that a provider takes, and how to make one. */
export interface IDForm {
  readonly pattern: RegExp
  readonly fromHash: (hex: string) => string
}

export const plainIDs = (pattern: RegExp): IDForm => ({ pattern, fromHash: (hex) => `call_${hex.slice(0, 24)}` })

/** Deriving from a repeat's count keeps this linear for a server that gives every call one id. */
const claim = (form: IDForm, uses: Map<string, number>, id: string, acceptable: boolean): string => {
  const count = uses.get(id) ?? 0
  uses.set(id, count + 1)
  if (acceptable && count === 0) return id
  return claim(form, uses, form.fromHash(createHash("sha1").update(`${count}:${id}`).digest("hex")), true)
}

const withIDs = (message: Assistant, ids: ReadonlyArray<string>): Assistant => {
  let next = 0
  const content = message.content.map((part) => (part.type === "tool" ? { ...part, callID: ids[next++] ?? "" } : part))
  return { ...message, content }
}

/**
 * A new id depends only on what came before it, so a longer history keeps its prefix and the provider's prompt cache.
 * A renamed message is the same object each time, and so keeps its cached encoding. `exempt` marks the messages whose
 * ids need not have the form.
 */
export const callRenamer = (
  form: IDForm,
  exempt?: (message: Assistant) => boolean,
): ((history: History) => History) => {
  const copies = new WeakMap<Assistant, { readonly key: string; readonly copy: Assistant }>()
  const rename = (message: Assistant, uses: Map<string, number>): Assistant => {
    const calls = message.content.filter((part) => part.type === "tool")
    const ids = calls.map(({ callID }) => claim(form, uses, callID, exempt?.(message) || form.pattern.test(callID)))
    if (calls.every(({ callID }, index) => callID === ids[index])) return message
    const key = ids.join()
    let known = copies.get(message)
    if (known?.key !== key) copies.set(message, (known = { key, copy: withIDs(message, ids) }))
    return known.copy
  }
  return (history) => {
    const uses = new Map<string, number>()
    return history.map((message) => (message.role === "user" ? message : rename(message, uses)))
  }
}
