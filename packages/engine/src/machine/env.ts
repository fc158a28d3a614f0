/** All that a decision may use besides the state. None of it does I/O. */
import * as Context from "effect/Context"
import { Status } from "keelson/protocol"
import { type Agent, unresolvedAgent } from "../domain/agent.js"
import { Limits } from "../domain/limits.js"
import type { CompactionRules, ControlRules } from "../domain/rules.js"
import { Secrets } from "../domain/secrets.js"
import type { Run } from "../domain/state.js"
import type { Waiting } from "../domain/waits.js"
import { Agents } from "../ports/agents.js"
import { Models } from "../ports/models.js"
import type { NextID } from "./ids.js"

export class DecisionEnv extends Context.Service<
  DecisionEnv,
  {
    /** The name under which this engine owns runs. */
    readonly owner: string
    /** A web engine gives up every run in the commit that would make it the owner. */
    readonly role?: "web" | "worker" | undefined
    readonly workspace: string | undefined
    readonly control: ControlRules
    readonly compactor: CompactionRules
    readonly status: (run: Run | undefined, waiting: Waiting | undefined) => Status
    readonly models: Models["Service"]
    readonly agents: Agents["Service"]["all"]
    /** Set when the agents, and the models that they hold, are an answer of the host's `agents` function. */
    readonly madeAtRunTime?: true
    readonly limits: Limits
    readonly secrets: Secrets
    /** What a run may sleep through: a timer needs a host that looks for what is due. */
    readonly sleeps: "on requests" | "on requests and timers"
    /** Whether this engine or another listens for replies, and for notices. */
    readonly owesReplies?: boolean
    readonly owesNotices: boolean
    readonly nextID: NextID
    readonly now: () => number
  }
>()("keelson/DecisionEnv") {}

export type Env = DecisionEnv["Service"]

export const agentNamed = ({ agents }: Env, name: string | undefined): Agent | undefined =>
  agents.find((agent) => agent.name === name) ?? (name === unresolvedAgent ? agents[0] : undefined)
