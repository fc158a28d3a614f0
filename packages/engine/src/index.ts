export { type CompactionFacts, Compactor } from "./compaction/compactor.js"
export type { History } from "./compaction/summary-request.js"
export type { Next, ReplyFacts } from "./control/after-reply.js"
export type { ObjectiveFacts, ObjectiveMove } from "./control/objective.js"
export type { View } from "./control/render.js"
export { SessionControl } from "./control/session-control.js"
export { Engine, type EngineOptions, type EngineServices } from "./engine.js"
export { defaultLimits, Limits } from "./limits.js"
export { SessionEvent } from "./machine/events.js"
export { type Authority, Permissions } from "./permissions/permissions.js"
export { type Agent, Agents, builtinAgents } from "./ports/agents.js"
export * from "./ports/backend.js"
export * from "./ports/journal.js"
export { MemoryJournal } from "./ports/memory-journal.js"
export {
  type Accepts,
  type AssistantContent,
  type Model,
  type ModelEvent,
  type ModelMessage,
  type ModelRequest,
  Models,
  type Prices,
  ProviderFault,
  sameModel,
  type ToolDefinition,
  type ToolExchange,
  type UserContent,
} from "./ports/models.js"
export * from "./ports/presence.js"
export * from "./ports/relay.js"
export * from "./ports/tool.js"
export * from "./ports/tools.js"
export { type Fate, type Orphan, Recovery, type Whereabouts } from "./recovery/recovery.js"
export type { Detour, Setback } from "./retry/detours.js"
export type { Evidence } from "./retry/evidence.js"
export { type RetryOptions, RetryPolicy } from "./retry/retry-policy.js"
export type { FailureRule } from "./retry/rules.js"
export { RunState, type Standing } from "./run-state/run-state.js"
export { makeSecrets, Secrets } from "./secrets.js"
export * from "./sessions/sessions.js"
export { replaySession, type StateView } from "./sessions/views.js"
export { readTimeline } from "./transcript/timeline.js"
