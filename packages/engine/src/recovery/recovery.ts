/** The layer that says what may safely be done with a run whose owner is gone. */
import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import type { RecoveryRules, RecoveryVerdict, Whereabouts } from "../domain/rules.js"
import { overriding, type Some } from "../domain/shapes.js"

const longestDowntimeMs = 60 * 60 * 1000
const mostCrashes = 3

const close = (rule: string, message: string): RecoveryVerdict => ({
  _tag: "Close",
  failure: { _tag: "Interrupted", stage: "run", rule, message, advice: 'Send "continue" to take it up again.' },
})

export class Recovery extends Context.Service<Recovery, RecoveryRules>()("keelson/Recovery") {
  /** Spread this to replace one rule and keep the others. */
  static readonly defaults: Recovery["Service"] = {
    serves: (workspace, run) => workspace === run.workspace || (workspace !== undefined && workspace === run.directory),
    measure: ({ after, now, since, waitedFor }) => ({
      downMs: waitedFor === "person" ? 0 : Math.max(0, now - since),
      // A run that was only waiting cannot have caused the crash.
      counted: after === "crash" && waitedFor === undefined,
    }),
    resumeNote: () => undefined,
    judge: ({ downMs, crashes }) => {
      if (crashes >= mostCrashes) return close("crash-loop", `The run crashed ${crashes} times without progress.`)
      if (downMs > longestDowntimeMs) return close("downtime", "The run was down for over an hour.")
      return { _tag: "Resume" }
    },
    mayRepeat: (tool) => tool.repeatable === true,
  }

  /** Whether a session's project has another config than this host's. The host then gives it no work. */
  static readonly IsForeign = Context.Reference<(session: Whereabouts) => boolean>("keelson/IsForeign", {
    defaultValue: () => () => false,
  })

  static readonly layerWith = (rules: Some<RecoveryRules>): Layer.Layer<Recovery> =>
    Layer.sync(Recovery, () => overriding("Recovery", Recovery.defaults, rules))

  static readonly layer: Layer.Layer<Recovery> = Layer.succeed(Recovery, Recovery.defaults)
}
