/** What a run may ask of a person, and the rules that say when it must. */
import * as Schema from "effect/Schema"
import { Metadata } from "./message.js"

export const PermissionAction = Schema.Literals(["allow", "ask", "deny"])
export type PermissionAction = typeof PermissionAction.Type

/** `permission` and `pattern` take the wildcards `*` and `?`. In a list, the last match wins. */
export const PermissionRule = Schema.Struct({
  permission: Schema.String,
  pattern: Schema.String,
  action: PermissionAction,
})
export type PermissionRule = typeof PermissionRule.Type

const asked = {
  id: Schema.String,
  sessionID: Schema.String,
  /** The top of the asking session's family, where a subagent's request shows. */
  rootID: Schema.String,
  tool: Schema.Struct({ messageID: Schema.String, callID: Schema.String }),
}

export const PermissionRequest = Schema.Struct({
  ...asked,
  permission: Schema.String,
  patterns: Schema.Array(Schema.String),
  /** The patterns that the reply `always` allows from then on. */
  always: Schema.Array(Schema.String),
  metadata: Metadata,
})
export type PermissionRequest = typeof PermissionRequest.Type

export const PermissionReply = Schema.Literals(["once", "always", "reject"])
export type PermissionReply = typeof PermissionReply.Type

export const Question = Schema.Struct({
  question: Schema.String,
  header: Schema.String,
  options: Schema.Array(Schema.Struct({ label: Schema.String, description: Schema.String })),
  multiple: Schema.optional(Schema.Boolean),
})
export type Question = typeof Question.Type

export const QuestionRequest = Schema.Struct({ ...asked, questions: Schema.Array(Question) })
export type QuestionRequest = typeof QuestionRequest.Type

/** For each question, the labels chosen or the text typed. */
export const Answers = Schema.Array(Schema.Array(Schema.String))
export type Answers = typeof Answers.Type

export const PendingRequests = Schema.Struct({
  permissions: Schema.Array(PermissionRequest),
  questions: Schema.Array(QuestionRequest),
})
export type PendingRequests = typeof PendingRequests.Type
