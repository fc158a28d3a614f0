/** Picks one input's reply out of a session's events, and says what there is to show. It does no I/O. */
import { addedByDelta, type Event, type MessageInfo, type Part, type Status, type ToolPart } from "keelson/protocol"

export type Update =
  /** Text of the attempt in flight. `Kept` or `Dropped` follows. */
  | { readonly _tag: "Text"; readonly text: string }
  | { readonly _tag: "Kept" }
  | { readonly _tag: "Dropped"; readonly retrying: boolean }
  | { readonly _tag: "Tool"; readonly part: ToolPart }
  | { readonly _tag: "Status"; readonly status: Status }

interface Step {
  /** Text parts by id. */
  readonly texts: Map<string, string>
  ending: Update | undefined
}

export class ReplyTracker {
  readonly #inputID: string
  /** This input and those after it. A step that answers an earlier one is someone else's reply. */
  readonly #inputs: Set<string>
  #inputSeen = false
  readonly #steps = new Map<string, Step>()
  readonly #toolStates = new Map<string, string>()

  constructor(inputID: string) {
    this.#inputID = inputID
    this.#inputs = new Set([inputID])
  }

  textOf(messageID: string): string {
    return [...(this.#steps.get(messageID)?.texts.values() ?? [])].join("\n")
  }

  hear(event: Event): ReadonlyArray<Update> {
    switch (event.type) {
      case "message.updated":
        return this.#message(event.properties.info)
      case "message.part.updated":
        return this.#part(event.properties.part)
      case "message.part.delta": {
        const { messageID, partID } = event.properties
        const step = this.#steps.get(messageID)
        const known = step?.texts.get(partID)
        if (step === undefined || known === undefined) return []
        return this.#append(step, partID, addedByDelta(known, event.properties) ?? "")
      }
      case "message.part.removed":
        return this.#steps.get(event.properties.messageID)?.texts.delete(event.properties.partID) ? [retried] : []
      case "message.removed":
        return this.#steps.delete(event.properties.messageID) ? [retried] : []
      case "server.connected":
        return this.#reconnected()
      case "session.status":
        return [{ _tag: "Status", status: event.properties.status }]
      default:
        return []
    }
  }

  /** A host that crashed cannot take its unstored text back. One that lived sends it again. */
  #reconnected(): ReadonlyArray<Update> {
    for (const step of this.#steps.values()) if (step.ending === undefined) step.texts.clear()
    return [retried]
  }

  #message(info: MessageInfo): ReadonlyArray<Update> {
    if (info.role === "user") {
      this.#inputSeen ||= info.id === this.#inputID
      if (this.#inputSeen) this.#inputs.add(info.id)
      return []
    }
    if (info.summary || !this.#inputs.has(info.parentID)) return []
    const step = this.#steps.get(info.id) ?? { texts: new Map(), ending: undefined }
    this.#steps.set(info.id, step)
    if (info.error !== undefined) step.ending ??= { _tag: "Dropped", retrying: false }
    else if (info.finish !== undefined || info.time.completed !== undefined) step.ending ??= kept
    return step.ending === undefined ? [] : [step.ending]
  }

  #part(part: Part): ReadonlyArray<Update> {
    const step = this.#steps.get(part.messageID)
    if (step === undefined) return []
    if (part.type === "text") {
      const known = step.texts.get(part.id) ?? ""
      if (part.text.startsWith(known)) return this.#append(step, part.id, part.text.slice(known.length))
      step.texts.delete(part.id)
      return [retried, ...this.#append(step, part.id, part.text)]
    }
    if (part.type !== "tool" || part.state.status === "pending") return []
    if (this.#toolStates.get(part.id) === part.state.status) return []
    this.#toolStates.set(part.id, part.state.status)
    // A tool starts only once the reply that called it is stored.
    step.ending ??= kept
    return [step.ending, { _tag: "Tool", part }]
  }

  #append(step: Step, partID: string, text: string): ReadonlyArray<Update> {
    const known = step.texts.get(partID)
    const separator = known === undefined && step.texts.size > 0 ? "\n" : ""
    step.texts.set(partID, (known ?? "") + text)
    if (separator + text === "") return []
    const added: Update = { _tag: "Text", text: separator + text }
    return step.ending === undefined ? [added] : [added, step.ending]
  }
}

const kept: Update = { _tag: "Kept" }
const retried: Update = { _tag: "Dropped", retrying: true }
