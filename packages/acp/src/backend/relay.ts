/** Passes what an agent says during a prompt on to the session's turn. */
import type { ContentBlock, SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import type { BackendTurn } from "keelson/engine"
import { marksFailure } from "../client/false-success.js"
import { type Call, describeCall, patched, resultOf } from "./calls.js"

const textOf = (block: ContentBlock): string => {
  if (block.type === "text") return block.text
  if (block.type === "resource_link") return `[${block.name}](${block.uri})`
  return block.type === "resource" && "text" in block.resource ? block.resource.text : `[${block.type}]`
}

export class Relay {
  /** Set once codex-acp has marked the turn as failed. The text after that mark is the error, and no reply. */
  errorText: string | undefined
  readonly #calls = new Map<string, Call>()
  readonly #turn: BackendTurn

  constructor(turn: BackendTurn) {
    this.#turn = turn
  }

  /** Gives all that is known of the call. */
  patch(update: ToolCallUpdate): Call {
    const call = patched(this.#calls.get(update.toolCallId), update)
    this.#calls.set(call.toolCallId, call)
    return call
  }

  hear(update: SessionUpdate): Effect.Effect<void> {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
        if (this.errorText === undefined) return this.#turn.say("text", textOf(update.content))
        this.errorText += textOf(update.content)
        return Effect.void
      case "agent_thought_chunk":
        return this.#turn.say("reasoning", textOf(update.content))
      case "tool_call":
      case "tool_call_update":
        return this.#report(this.patch(update))
      case "plan":
        return this.#turn.writeTodos(
          update.entries.map(({ content, status, priority }) => ({ content, status, priority })),
        )
      case "session_info_update":
        if (marksFailure(update)) this.errorText ??= ""
        return Effect.void
      default:
        return Effect.void
    }
  }

  /** Shows the calls that were announced and never began. */
  flush(): Effect.Effect<void> {
    const waiting = [...this.#calls.values()].filter(({ status }) => status === "pending")
    return Effect.forEach(waiting, (call) => this.#turn.callStarted(describeCall(call)), { discard: true })
  }

  #report(call: Call): Effect.Effect<void> {
    const described = describeCall(call)
    if (call.status === "completed" || call.status === "failed") return this.#turn.callEnded(described, resultOf(call))
    // A call's input is stored once, and a pending call's may be yet to come.
    const isUnwritten = call.status === "pending" && Object.keys(described.input).length === 0
    return isUnwritten ? Effect.void : this.#turn.callStarted(described)
  }
}
