/** Everything that the runtime's parts share. */
import type * as Clock from "effect/Clock"
import type * as Effect from "effect/Effect"
import type { Feed } from "../events/feed.js"
import type { Host } from "../machine/draft.js"
import type { SessionState } from "../machine/state.js"
import type { Permissions } from "../permissions/permissions.js"
import type { Agents } from "../ports/agents.js"
import type { Journal } from "../ports/journal.js"
import type { Models } from "../ports/models.js"
import type { Tool } from "../ports/tool.js"
import type { Tools } from "../ports/tools.js"
import type { Recovery } from "../recovery/recovery.js"
import type { RetryPolicy } from "../retry/retry-policy.js"
import type { RunState } from "../run-state/run-state.js"
import type { Secrets } from "../secrets.js"
import type { Registry } from "./registry.js"
import type { Supervisor } from "./supervisor.js"

export interface Services {
  readonly host: Host
  readonly clock: Clock.Clock
  readonly secrets: Secrets
  readonly journal: Journal["Service"]
  readonly models: Models["Service"]
  readonly agents: Agents["Service"]
  readonly tools: (state: SessionState) => Effect.Effect<ReadonlyArray<Tool>>
  readonly toolInstructions: Tools["Service"]["instructions"]
  readonly runState: RunState["Service"]
  readonly retryPolicy: RetryPolicy["Service"]
  readonly recovery: Recovery["Service"]
  readonly permissions: Permissions["Service"]
  readonly feed: Feed
  readonly registry: Registry
  readonly supervisor: Supervisor
  /** Starts a look at what a parent is owed by its children. */
  readonly tend: (parentID: string) => void
}
