/** Puts a call's result through `afterTool`, and gives the decision that stores it. */
import * as Effect from "effect/Effect"
import { CallResult } from "../domain/events/calls.js"
import { type Call, findCall, serving, type SessionState } from "../domain/state.js"
import { finishCall } from "../machine/calls/calls.js"
import { Draft } from "../machine/draft.js"
import { failWork } from "../machine/steps/end.js"
import { makeHookRunner, withheld } from "./hooks.js"

/** A workflow that was stopped after its body had returned needs one more pass, which undoes what it did. */
const replayToUndo = (draft: Draft, id: string): void => {
  draft.emit({ _tag: "CallParked", id })
  draft.emit({ _tag: "CallWoken", id })
}

export const makeConclude = Effect.map(
  makeHookRunner,
  (hooks) =>
    (
      state: SessionState,
      { id, tool, input, user }: Call,
      result: CallResult,
      store = (draft: Draft, screened: CallResult) =>
        result._tag === "Completed" && findCall(draft.state, id)?.flow?.stopped
          ? replayToUndo(draft, id)
          : finishCall(draft, id, screened),
    ) =>
      Effect.match(hooks.afterTool(serving(state, { user }), { tool, input }, result), {
        onSuccess: (screened) => (draft: Draft) => store(draft, screened),
        // The effect has happened, so the call is not reported as failed.
        onFailure: (failure) => (draft: Draft) => (store(draft, withheld(result)), failWork(draft, failure)),
      }),
)
