export { type AiSdkModel, type AiSdkOptions, type AnyModel, fromAiSdk } from "./ai-sdk/model.js"
export { Compactor } from "./compaction/compactor.js"
export type { Phrase } from "./control/intent/phrases.js"
export { type ControlOptions, SessionControl } from "./control/session-control.js"
export type { CoreOptions, CoreRequirements } from "./core.js"
export type { Agent } from "./domain/agent.js"
export type { AnySchema, DescribedSchema } from "./domain/any-schema.js"
export * from "./domain/backend.js"
export type { Some as SomeRules } from "./domain/shapes.js"
export {
  type Budget,
  Halt,
  type Hook,
  type HookCall,
  type HookContext,
  type HookOutcome,
  type HookReply,
  type HookResult,
  type Hooks,
  type TurnReply,
} from "./domain/hooks.js"
export { type Commit, Head, type StoredCommit } from "./domain/commit.js"
export type { Answer as RequestAnswer, Request as StoredRequest } from "./domain/events/calls.js"
export type { Input } from "./domain/events/inputs.js"
export { SessionEvent } from "./domain/events/session-event.js"
export type { CompactorOptions } from "./compaction/compactor.js"
export { SubagentPolicy } from "./subagents/subagent-policy.js"
export { defaultLimits, Limits } from "./domain/limits.js"
export {
  type Accepts,
  type AssistantContent,
  type Model,
  type ModelEvent,
  type ModelMessage,
  type ModelRequest,
  type Prices,
  ProviderFault,
  type ToolDefinition,
  type ToolExchange,
  type UserContent,
} from "./domain/model.js"
export {
  type Authority,
  type CompactionFacts,
  type CompactionRules,
  type ControlRules,
  type History,
  type Judge,
  type JudgeAnswer,
  type JudgeCase,
  type KeepFacts,
  type Next,
  type ObjectiveFacts,
  type ObjectiveMove,
  type Orphan,
  type Outage,
  type Reading,
  type RecoveryRules,
  type RecoveryVerdict,
  type ReplyFacts,
  type SubagentRules,
  type TaskFacts,
  type TaskTarget,
  type View,
  type Whereabouts,
} from "./domain/rules.js"
export { Secrets } from "./domain/secrets.js"
export type {
  Call as RunCall,
  FailedAttempt,
  Round,
  Run,
  Step as RunStep,
  Flow as RunFlow,
  Turn as RunTurn,
} from "./domain/state.js"
export type { Waiting } from "./domain/waits.js"
export {
  type Access,
  type CallSite,
  type EarlierCall,
  type PreparedCall,
  Tool,
  type ToolContext,
  ToolError,
  type ToolOptions,
  type ToolTraits,
} from "./domain/tool.js"
export type { ToolResult } from "./domain/tool-result.js"
export { Engine, type EngineServices, type ErrorsOf, type NeedOf, type NeedsOf } from "./engine.js"
export type { EventOptions } from "./feed/subscriber.js"
export { fromLanguageModel, type LanguageModelOptions } from "./foreign/language-model.js"
export type { AiSdkAgent } from "./foreign/agent.js"
export type { AiSdkTool } from "./foreign/ai-sdk-tool.js"
export type { EffectToolkit, ToolkitNeeds, ToolsNeeding } from "./foreign/toolkit.js"
export type { AnyTools, ToolGroup } from "./foreign/tools.js"
export { type EngineOptions } from "./options.js"
export { type AgentOptions, type AnyAgent, type ModelOrName } from "./ports/model-names.js"
export { Permissions } from "./permissions/permissions.js"
export type { AgentsContext } from "./domain/agent.js"
export type { LocalMcpServer, McpPoolOptions, McpServer, RemoteMcpServer } from "./domain/mcp.js"
export { AgentServers } from "./ports/agent-servers.js"
export { Agents, type AgentsFunction, builtinAgents } from "./ports/agents.js"
export {
  type Append,
  type CommitHeader,
  type CommitRange,
  Conflict,
  type HeadQuery,
  Journal,
  type SessionSnapshot,
  type Snapshots,
} from "./ports/journal.js"
export { MemoryJournal } from "./ports/memory-journal.js"
export { Models } from "./ports/models.js"
export * from "./ports/presence.js"
export * from "./ports/relay.js"
export * from "./ports/tools.js"
export { Recovery } from "./recovery/recovery.js"
export { type Difference, type Replayed, type ReplayRules, type ReplayOptions } from "./report/replay.js"
export { BadReport, readReport, type Report } from "./report/report.js"
export type { Evidence } from "./retry/evidence.js"
export type { Fallback, FallbackFacts } from "./retry/fallbacks.js"
export type { MendFacts, Proposal } from "./retry/mends.js"
export { type RetryOptions, type RetryRules, RetryPolicy } from "./retry/retry-policy.js"
export type { FailureRule } from "./retry/rules.js"
export { type Ownership, RunState } from "./run-state/run-state.js"
export * from "./sessions/sessions.js"
export { rebuildSnapshot } from "./store/loader.js"
export type { Undo, UndoStep, WorkflowContext } from "./domain/tool.js"
export {
  AgentFailed,
  type AgentTask,
  type ApproveOptions,
  type Attempt,
  type OnceOptions,
  type OnceRetry,
  type Operations,
  OutcomeUnknown,
  type WorkflowDecision,
} from "./domain/workflow.js"
export type { RewindError, RewindOptions } from "./sessions/sessions.js"
export type { StoredUsage, UsageRange } from "./ports/journal.js"
export type { UsageQuery } from "./sessions/sessions.js"
