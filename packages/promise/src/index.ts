export {
  type Agent,
  builtinAgents,
  type ControlOptions,
  type JudgeCase,
  type Model,
  type Tool,
  type ToolResult,
} from "keelson/engine"
export type { Event, Failure, Message, Outcome, PermissionRule, Prompt, Settlement } from "keelson/protocol"
export { textOf } from "keelson/protocol"
export * from "keelson/providers"
export type { Answer, Keelson } from "./keelson.js"
export { open, type Options } from "./open.js"
export { Closed } from "./runner.js"
export { type DescribedSchema, tool, type ToolCall, type ToolOptions } from "./tool.js"
