/** The decision to store a person's reply in the agent's place. */
import * as Result from "effect/Result"
import { type Message, SessionBusy } from "keelson/protocol"
import { noTokens } from "#internal/protocol"
import { hasPassedAtWork, type SessionState } from "../../domain/state.js"
import { ruleOf } from "../../domain/waits.js"
import { passWaiting } from "../calls/calls.js"
import { waitsOfStep } from "../calls/waits.js"
import type { Draft } from "../draft.js"
import { latestModel } from "../inputs/choices.js"
import { stepOnlyWaits } from "../owed.js"

/** Whether the run only waits for what a message would pass, and owes no typed result or report to a parent. */
const mayBePassed = (state: SessionState): boolean => {
  const { run, ancestors } = state
  if (!run?.step || run.turn?.input.format || ancestors.length > 0 || hasPassedAtWork(state)) return false
  return waitsOfStep(state).length > 0 && stepOnlyWaits(state, (wait) => ruleOf(wait).onMessage === "passes")
}

/** A run at work would answer the same message without having read this. One that only waits ends, and its calls go on. */
export const append = (draft: Draft, author: string, text: string): Result.Result<Message, SessionBusy> => {
  const { env, state, messageTime: time } = draft
  const { id: sessionID, agent = "", directory = "" } = state.info
  if (state.run && !mayBePassed(state))
    return Result.fail(
      new SessionBusy({ message: `Session ${sessionID} is busy. Abort it, or wait until it is idle.` }),
    )
  const id = env.nextID("msg")
  const message: Message = {
    info: {
      id,
      sessionID,
      role: "assistant",
      parentID: state.context.instruction ?? "",
      time: { created: time, completed: time },
      agent,
      mode: agent,
      ...(latestModel(state.info) ?? env.models.default),
      path: { cwd: directory, root: directory },
      cost: 0,
      tokens: noTokens,
      finish: "stop",
      author: env.secrets.hide(author),
    },
    parts: [{ id: env.nextID("prt"), sessionID, messageID: id, type: "text", text: env.secrets.hide(text) }],
  }
  if (state.run) {
    passWaiting(draft, () => true)
    draft.emit({ _tag: "StepEnded" })
  }
  draft.emit({ _tag: "Appended", message })
  for (const input of state.run?.inputs ?? [])
    draft.emit({ _tag: "InputSettled", id: input.id, settlement: { _tag: "Answered", replyID: id } })
  return Result.succeed(message)
}
