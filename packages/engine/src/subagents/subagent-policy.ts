/** The layer that says who gets a task. */
import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import type { SubagentRules, TaskFacts, TaskTarget } from "../domain/rules.js"
import { overriding, type Some } from "../domain/shapes.js"

const target = ({ isOwnChild, depth, deepest }: TaskFacts): TaskTarget => {
  if (depth >= deepest)
    return { _tag: "Refuse", message: `Subagents go at most ${deepest} deep. Do this task yourself.` }
  // Any other id, however it came about, starts a new child.
  return { _tag: isOwnChild ? "Resume" : "New" }
}

export class SubagentPolicy extends Context.Service<SubagentPolicy, SubagentRules>()("keelson/SubagentPolicy") {
  static readonly defaults: SubagentRules = { target }

  static readonly layerWith = (rules: Some<SubagentRules>): Layer.Layer<SubagentPolicy> =>
    Layer.sync(SubagentPolicy, () => overriding("SubagentPolicy", SubagentPolicy.defaults, rules))

  static readonly layer: Layer.Layer<SubagentPolicy> = SubagentPolicy.layerWith({})
}
