/** The tool with which the model ends a call that is pending. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { Call, SessionState } from "../domain/state.js"
import { cancelCallName, Tool, ToolError } from "../domain/tool.js"
import { stopCall } from "../machine/calls/calls.js"
import { Draft } from "../machine/draft.js"
import { cancelsIn } from "../machine/owed.js"
import { SessionStore } from "../store/session-store.js"
import { Job } from "./job.js"

const Input = Schema.Struct({
  id: Schema.optionalKey(
    Schema.NullOr(Schema.String.annotate({ description: "The pending call's id. Leave it out to end them all." })),
  ),
})

const cancelCalls = (draft: Draft, id: string | null | undefined): ReadonlyArray<Call> => {
  const chosen = draft.state.passed.filter(
    (call) => !id || [call.id, call.callID, call.noted?.metadata.sessionId].includes(id),
  )
  draft.answer({ _tag: "CancelCalls" })
  for (const call of chosen) stopCall(draft, call, "You cancelled it.")
  return chosen
}

/** It stays for as long as a step calls it, though the pending call may have ended meanwhile. */
export const hasCallToCancel = ({ passed, run }: SessionState): boolean =>
  passed.length > 0 || cancelsIn(run?.step).length > 0

export const makeCancelCall = Effect.map(SessionStore, (store) =>
  Tool.make({
    name: cancelCallName,
    description: "Ends a call that is pending: one that still runs is stopped, and one that waits is withdrawn.",
    input: Input,
    // Neither a hold nor the call that it ends may keep it waiting.
    readOnly: true,
    repeatable: true,
    access: () => Effect.succeed([]),
    run: ({ id }, context) =>
      store.hold(context.sessionID, (session) => {
        let ended: ReadonlyArray<Call> = []
        const cancelling = Job.ofCall(session, context.id).commit((draft) => void (ended = cancelCalls(draft, id)))
        return Effect.flatMap(cancelling, () =>
          ended.length > 0
            ? Effect.succeed(`Ended: ${ended.map((call) => `${call.tool} (${call.id})`).join(", ")}.`)
            : new ToolError({ message: id ? `No pending call has the id ${id}.` : "No call is pending." }),
        )
      }),
  }),
)
