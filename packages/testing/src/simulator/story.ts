/**
 * A story is what the world does to the engine. An action that has nothing to act on does nothing, so any part of a
 * story is a story too, and a failing one can be shrunk.
 */
import type { Delivery, Intent, PermissionReply } from "keelson/protocol"

/** `which` counts round the things that the action could apply to, oldest first. `node` is 0 or 1. */
export type Action = { readonly which?: number; readonly node?: number; readonly tasks?: number } & (
  | {
      readonly do: "prompt"
      readonly intent: Intent
      readonly delivery?: Delivery
      readonly noReply?: boolean
      readonly otherModel?: boolean
      /** Words that no rule is sure of, in place of those for `intent`. */
      readonly doubt?: "remark" | "objection"
      readonly user?: string
    }
  /** The person's own shell line, which a `tool-ends` ends. */
  | { readonly do: "shell" }
  /** The host starts a tool, with no model. */
  | { readonly do: "call"; readonly tool: string }
  /** For the simulator's own workflow. With `again`, it has the id of the last one. */
  | { readonly do: "signal"; readonly again?: boolean }
  /** A story that has this action has a judge. */
  | { readonly do: "judge-says"; readonly verdict: Intent | "nonsense" }
  | { readonly do: "resend" | "withdraw" | "release" | "compact" | "delete" | "fork" }
  | { readonly do: "abort"; readonly keepQueue?: boolean }
  /** With `instead`, a rejection says what to do in place of the call. */
  | { readonly do: "answer"; readonly reply: PermissionReply; readonly instead?: boolean }
  /** Decides an approval, or gives an outside result. With `again`, the call may have its outcome already. */
  | { readonly do: "resolve"; readonly refuses?: boolean; readonly edits?: boolean; readonly again?: boolean }
  | { readonly do: "schedule"; readonly ms: number; readonly user?: string }
  | { readonly do: "recur"; readonly every: "second" | "minute" | "hour"; readonly user?: string }
  /** A person replies in the agent's place. */
  | { readonly do: "append" }
  /** Takes a failed turn up again. */
  | { readonly do: "retry" }
  /** In a story that has this action, the first sessions belong to the user "ada". */
  | { readonly do: "share"; readonly users: ReadonlyArray<string> }
  | { readonly do: "unschedule" | "rewind" | "unrewind" }
  /** Answers the person's newest message again or, with `edits`, another in place of an earlier one. */
  | { readonly do: "regenerate"; readonly edits?: boolean }
  /** A story that has one of these has two tenants. */
  | { readonly do: "browse" | "trespass" | "erase" }
  /** A story that has this action has an `onNotice`. */
  | { readonly do: "hook-fails"; readonly times: number }
  | { readonly do: "model-says"; readonly nearLimit?: boolean }
  | { readonly do: "model-streams" }
  | { readonly do: "model-calls"; readonly tools: ReadonlyArray<string> }
  | { readonly do: "model-fails"; readonly fault: ModelFault }
  | { readonly do: "tool-ends"; readonly fails?: boolean }
  | { readonly do: "wait"; readonly ms: number }
  /** With `stored`, an append takes effect and is then reported as failed. */
  | { readonly do: "storage-fails"; readonly times: number; readonly stored?: boolean }
  /** Now, or just before or after the node's next commit, or when a host's tool next has run and its result is not stored. */
  | { readonly do: "crash"; readonly at?: "before" | "after" | "effect" }
  /** A crash at the host's nth step from now: an `await` in a tool, or either side of an operation's start or end. */
  | { readonly do: "cut"; readonly step: number }
  | { readonly do: "shut-down" | "start" | "freeze" | "thaw" }
)

export type ModelFault =
  | "overloaded"
  | "rate-limit"
  | "quota"
  | "overflow"
  | "cut"
  | "unknown"
  | "role-order"
  | "malformed"

/** `tasks` on an action lets only that many scheduler tasks run before the next, which makes the two race. */
export type Story = ReadonlyArray<Action>

/** What a story's engines are set up with. A story pays only for what its actions use. */
export const featuresOf = (story: Story) => {
  const has = (...kinds: ReadonlyArray<Action["do"]>) => story.some((action) => kinds.includes(action.do))
  const users = has("share")
  return {
    judge: has("judge-says"),
    hook: has("hook-fails"),
    tenants: users || has("browse", "trespass", "erase"),
    users,
  }
}

export type Features = ReturnType<typeof featuresOf>

export const formatStory = (story: Story): string => story.map((action) => `  ${JSON.stringify(action)},`).join("\n")

/** Drops ever smaller pieces, and then the races, for as long as the story still fails. */
export const shrink = async (story: Story, fails: (candidate: Story) => Promise<boolean>): Promise<Story> => {
  let best = story
  for (let size = Math.ceil(best.length / 2); size >= 1;) {
    const before = best.length
    for (let from = best.length - size; from >= 0; from -= size) {
      const candidate = best.toSpliced(from, size)
      if (await fails(candidate)) best = candidate
    }
    if (size > 1 || best.length === before) size = Math.floor(size / 2)
  }
  for (const [index, { tasks, ...calm }] of best.entries()) {
    if (tasks !== undefined && (await fails(best.with(index, calm)))) best = best.with(index, calm)
  }
  return best
}
