/** Ends what a dead owner's calls left running. */
import * as Effect from "effect/Effect"
import type { Call, SessionState } from "../domain/state.js"
import { siteOf } from "../domain/tool.js"
import { Toolbox } from "../execution/toolbox.js"
import { agentNamed, DecisionEnv } from "../machine/env.js"

const reapLimit = "10 seconds"

export const makeReap = Effect.gen(function* () {
  const env = yield* DecisionEnv
  const toolbox = yield* Toolbox

  /** Gives the tool of each call that was running. It comes before the claim, so a crash in between only reaps again. */
  return Effect.fnUntraced(function* (state: SessionState) {
    const { run, info } = state
    const step = run?.step
    // An outside agent's calls are its own, whatever their names.
    const running = step && !step.external ? step.calls.filter(({ status }) => status === "running") : []
    const tools = running.length > 0 ? yield* toolbox.of(state) : []
    const toolOf = (call: Call) => tools.find(({ name }) => name === call.tool)
    const site = (id: string) => siteOf(info, id)
    const backend = step?.external && agentNamed(env, step.agent)?.backend
    const reapings = [
      step && backend?.reap?.(site(step.id)),
      ...running.map((call) => toolOf(call)?.reap?.(site(call.id))),
    ]
    for (const reaping of reapings) if (reaping) yield* reaping.pipe(Effect.timeout(reapLimit), Effect.ignoreCause)
    return toolOf
  })
})
