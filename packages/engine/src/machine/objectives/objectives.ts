/** Decisions about the objective. */
import { type Call, openTodos, type Turn } from "../../domain/state.js"
import type { Wait } from "../../domain/waits.js"
import { stopPassed } from "../calls/calls.js"
import { waitsOfCall } from "../calls/waits.js"
import { Draft } from "../draft.js"

const mute = (draft: Draft, muted: boolean): void => {
  const { objectives } = draft.state
  if (muted !== Boolean(objectives.muted) && openTodos(objectives.todos).length > 0)
    draft.emit({ _tag: "TodosMuted", muted })
}

interface Circumstances {
  /** The open step began below the input, and so works for whatever the input asks. */
  readonly takesStep?: boolean | undefined
  readonly spares?: ((wait: Wait) => boolean) | undefined
}

export const applyObjective = (
  draft: Draft,
  input: Turn["input"],
  wasBusy: boolean,
  { takesStep, spares }: Circumstances = {},
): void => {
  if (input.synthetic) return
  const { objectives } = draft.state
  const { intent, rule, unsure, delivery = "auto" } = input
  const move = draft.env.control.objective({ intent, rule, unsure, delivery, busy: wasBusy })
  const change = { _tag: "ObjectiveChanged", takesStep: takesStep || undefined } as const
  if (move === "keep") return
  if (move === "mute") return mute(draft, true)
  if (move === "resume") {
    const latest = objectives.setAside.at(-1)
    return latest && openTodos(objectives.todos).length === 0
      ? draft.emit({ ...change, ...latest })
      : mute(draft, false)
  }
  const isSpared = ({ id }: Call) => spares !== undefined && waitsOfCall(draft.state, id).some(spares)
  draft.emit({
    ...change,
    objective: objectives.latest + 1,
    // The outcome of a call that is spared must still be answered.
    retire: (move === "retire" && !draft.state.passed.some(isSpared)) || undefined,
    todos: objectives.todos.length > 0 ? [] : undefined,
  })
  // Afterwards, so that a rewind to one of their reports keeps the new objective.
  if (move === "retire") stopPassed(draft, "The user changed course.", spares)
}
