/** The model reads a person before anything new is written, and no message waits long to be read. */
import type { Input } from "../../domain/events/inputs.js"
import { type Run, userOf } from "../../domain/state.js"
import type { Draft } from "../draft.js"
import { deliverReport } from "../inputs/reports.js"
import { cutCall, failCall } from "./calls.js"

/** One that has been approved, or waits to be, is not dismissed: it is passed, and starts once the model has read. */
export const closeHeldCalls = (draft: Draft): void => {
  const step = draft.state.run?.step
  for (const call of step?.held && !step.shell ? step.calls : []) {
    const result = call.status === "pending" && !call.parked && draft.env.control.heldResult(call)
    if (result && call.approved) draft.emit({ _tag: "CallPassed", id: call.id })
    else if (result) failCall(draft, call.id, result)
  }
}

const hold = (draft: Draft, messageID: string): void => {
  draft.emit({ _tag: "CallsHeld", messageID })
  closeHeldCalls(draft)
}

/** For a person's input that has just been delivered. An outside agent's calls are its own. */
export const holdFor = (draft: Draft, input: Input): void => {
  const { run, passed, waits } = draft.state
  // A subagent that has just been cancelled still has its wait, and may not have stopped yet.
  const hasCalls = passed.length + waits.length > 0 || (run?.step !== undefined && !run.step.external)
  if (hasCalls && draft.env.control.holdsCalls(input)) hold(draft, input.id)
}

/** A failure ends a hold with its message unread, so the calls that were to start after the reading do not. */
export const failHeldCalls = (draft: Draft): void => {
  for (const call of draft.state.passed)
    if (call.status === "pending" && !call.parked && !call.by && draft.env.control.heldResult(call))
      cutCall(draft, call, "A new message from the user came first, and the run failed before it was read.")
}

export const asRelayed = (words: string): string =>
  `The user has just sent this to the agent that you work for. Heed it where it bears on your task.\n${words}`

/** Shows a subagent a person's message, which a session above it has not read yet. */
export const relay = (draft: Draft, id: string, text: string): void => {
  const { info, objectives } = draft.state
  draft.answer({ _tag: "Relay" })
  deliverReport(
    draft,
    text,
    [],
    { sessionID: info.id, objective: objectives.current },
    { relays: id, user: userOf(draft.state) },
  )
  const delivered = draft.state.run?.inputs.at(-1)
  if (delivered) hold(draft, delivered.id)
}

/** Since when a person's message has waited behind the open step's calls. */
export const waitingSince = ({ inputs, step }: Run): number | undefined => {
  const sent = inputs.find(({ seen, pressingSince }) => !seen && pressingSince !== undefined)?.pressingSince
  return sent !== undefined && step?.phase._tag === "Replied" ? Math.max(sent, step.phase.at) : undefined
}
