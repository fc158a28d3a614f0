/** Taking a failed turn up again. Its finished calls are in the history, so the next step goes on from their results. */
import * as Result from "effect/Result"
import { InvalidInput } from "keelson/protocol"
import type { Draft } from "../draft.js"
import { holdQueue } from "./queue.js"
import { startRun } from "./reports.js"

const carryOn = "Your turn failed before it was complete. Carry on from where you stopped."

export const retryTurn = (draft: Draft): Result.Result<{ readonly messageID: string }, InvalidInput> => {
  const { failedTurn, run, info, context } = draft.state
  const refuse = (why: string) =>
    Result.fail(new InvalidInput({ message: `Session ${info.id} cannot be retried: ${why}.` }))
  if (!failedTurn || run) return refuse(run ? "it is running" : "its last turn has not failed")
  if (info.parentID !== undefined && failedTurn.input.delegated)
    return refuse("its parent has had the failure as its task's result")
  if (failedTurn.input.call || failedTurn.input.shell !== undefined)
    return refuse("its turn is one call, which may have taken effect")
  draft.answer({ _tag: "Retry" })
  startRun(draft)
  // The history may end with the model's own words, and providers refuse a request that does.
  const hasSpoken = context.reply?.id !== context.question?.id
  draft.emit({ _tag: "TurnRetried", ids: failedTurn.ids, ...(hasSpoken && { note: carryOn }) })
  holdQueue(draft, false)
  return Result.succeed({ messageID: failedTurn.input.id })
}
