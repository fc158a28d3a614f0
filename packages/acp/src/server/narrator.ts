/** Turns a session's events and stored messages into ACP updates, saying each thing once. It does no I/O. */
import type { ContentBlock, SessionUpdate } from "@agentclientprotocol/sdk"
import type * as P from "keelson/protocol"
import { addedByDelta } from "keelson/protocol"
import { toContentBlock } from "./content.js"
import { toToolCall } from "./tool-call.js"

type Updates = ReadonlyArray<SessionUpdate>

/** A text or reasoning part, as far as the client has it. */
interface Passage {
  readonly sessionUpdate: "agent_message_chunk" | "agent_thought_chunk"
  readonly messageId: string
  readonly stepID: string
  text: string
}

const thought = (text: string) => ({ sessionUpdate: "agent_thought_chunk", content: { type: "text", text } }) as const

export const planOf = (todos: ReadonlyArray<P.Todo>): SessionUpdate => ({
  sessionUpdate: "plan",
  entries: todos.flatMap(({ content, priority, status }) =>
    status === "cancelled" ? [] : { content, priority, status },
  ),
})

const userContent = (part: P.Part): ReadonlyArray<ContentBlock> => {
  if (part.type === "file") return [toContentBlock(part)]
  return part.type === "text" && !part.synthetic ? [{ type: "text", text: part.text }] : []
}

export class Narrator {
  readonly #directory: string | undefined
  readonly #steps = new Set<string>()
  readonly #passages = new Map<string, Passage>()
  readonly #toolStates = new Map<string, string>()
  #title: string
  #retractions = 0

  constructor({ directory, title }: P.SessionInfo) {
    this.#directory = directory
    this.#title = title
  }

  get lastStep(): string | undefined {
    return [...this.#steps].at(-1)
  }

  tell({ info, parts }: P.Message): Updates {
    this.#note(info)
    if (info.role === "assistant") return parts.flatMap((part) => this.#part(part))
    if (info.report) return []
    return parts
      .flatMap(userContent)
      .map((content) => ({ sessionUpdate: "user_message_chunk", messageId: info.id, content }))
  }

  hear(event: P.Event): Updates {
    switch (event.type) {
      case "message.updated":
        this.#note(event.properties.info)
        return []
      case "message.part.updated":
        return this.#part(event.properties.part)
      case "message.part.delta": {
        const passage = this.#passages.get(event.properties.partID)
        return passage ? this.#extend(passage, addedByDelta(passage.text, event.properties) ?? "") : []
      }
      case "message.part.removed":
        return this.#retract(event.properties.partID)
      case "message.removed": {
        const { messageID } = event.properties
        this.#steps.delete(messageID)
        return [...this.#passages].flatMap(([id, { stepID }]) => (stepID === messageID ? this.#retract(id) : []))
      }
      case "session.status": {
        const { status } = event.properties
        return status.type === "retry" ? [thought(`Retrying: ${status.message}\n`)] : []
      }
      case "session.updated":
        return this.#retitle(event.properties.info.title)
      case "todo.updated":
        return [planOf(event.properties.todos)]
      default:
        return []
    }
  }

  #note(info: P.MessageInfo): void {
    if (info.role === "assistant" && !info.summary) this.#steps.add(info.id)
  }

  #retitle(title: string): Updates {
    if (title === this.#title) return []
    this.#title = title
    return [{ sessionUpdate: "session_info_update", title }]
  }

  #part(part: P.Part): Updates {
    if (!this.#steps.has(part.messageID)) return []
    if (part.type === "tool") return this.#tool(part)
    if (part.type !== "text" && part.type !== "reasoning") return []
    const retracted = part.text.startsWith(this.#passages.get(part.id)?.text ?? "") ? [] : this.#retract(part.id)
    const passage: Passage = this.#passages.get(part.id) ?? {
      sessionUpdate: part.type === "text" ? "agent_message_chunk" : "agent_thought_chunk",
      messageId: this.#retractions === 0 ? part.id : `${part.id}.${this.#retractions}`,
      stepID: part.messageID,
      text: "",
    }
    this.#passages.set(part.id, passage)
    return [...retracted, ...this.#extend(passage, part.text.slice(passage.text.length))]
  }

  #tool(part: P.ToolPart): Updates {
    const known = this.#toolStates.get(part.id)
    if (known === part.state.status) return []
    this.#toolStates.set(part.id, part.state.status)
    const call = toToolCall(part, this.#directory)
    return [known ? { sessionUpdate: "tool_call_update", ...call } : { sessionUpdate: "tool_call", ...call }]
  }

  #extend(passage: Passage, text: string): Updates {
    if (text === "") return []
    passage.text += text
    return [{ sessionUpdate: passage.sessionUpdate, messageId: passage.messageId, content: { type: "text", text } }]
  }

  /** ACP cannot take text back, so the client is told, outside the reply, which message no longer counts. */
  #retract(partID: string): Updates {
    const passage = this.#passages.get(partID)
    this.#passages.delete(partID)
    if (!passage?.text) return []
    this.#retractions++
    const _meta = { keelson: { retracts: passage.messageId } }
    return [{ ...thought("The text above was cut short and is discarded.\n"), _meta }]
  }
}
