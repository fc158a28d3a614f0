/** Knows a failed turn that its agent ends as a success. */
import type { SessionUpdate } from "@agentclientprotocol/sdk"
import type { Failure } from "keelson/protocol"
import { fieldAt } from "../field-at.js"

/** The one sign that codex-acp gives of a false success. The text that follows it is the error. */
export const marksFailure = (update: SessionUpdate): boolean =>
  update.sessionUpdate === "session_info_update" &&
  fieldAt(update, "_meta", "codex", "threadStatus", "type") === "systemError"

/** codex-acp ends some failed turns as successes, with the error's words as the reply and no code. */
export const falseSuccess = (text: string): Failure => ({
  _tag: "UnknownFailure",
  stage: "prompt",
  rule: "false-success",
  message: text.trim() || "The agent's turn failed, and it gave no reason.",
  undiagnosed: true,
})
