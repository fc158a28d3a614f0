/** The model reads a person before anything new is written, and no message waits long to be read. */
import type { Input } from "../../domain/events/inputs.js"
import { type Call, type Run, userOf } from "../../domain/state.js"
import { cancelCallName } from "../../domain/tool.js"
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

/** The passed calls that would start now, were they not held. */
const callsToHold = ({ state, env }: Draft): ReadonlyArray<Call> =>
  state.passed.filter((call) => call.status === "pending" && !call.parked && !call.by && env.control.heldResult(call))

/** A failure ends a hold with its message unread, so the calls that were to start after the reading do not. */
export const failHeldCalls = (draft: Draft): void => {
  for (const call of callsToHold(draft))
    cutCall(draft, call, "A new message from the user came first, and the run failed before it was read.")
}

/** A call that is approved after such a failure starts only once the model has had another chance to read. */
export const holdForUnread = (draft: Draft): void => {
  const { unread, run } = draft.state
  const origin = unread?.at(-1)
  const [call] = origin === undefined || run?.heldBy.length ? [] : callsToHold(draft)
  if (!origin || !call) return
  const text = `This is no message from the user. The pending call of ${call.tool} (${call.id}) starts after your reply. Answer the user's message above, and use ${cancelCallName} if the call is no longer wanted.`
  relay(draft, origin, text, call.user)
}

export const asRelayed = (words: string): string =>
  `The user has just sent this to the agent that you work for. Heed it where it bears on your task.\n${words}`

/** Holds the calls for a person's unread message, such as one to a session above, and tells the model of it in `text`. */
export const relay = (draft: Draft, id: string, text: string, user = userOf(draft.state)): void => {
  const { info, objectives } = draft.state
  draft.answer({ _tag: "Relay" })
  deliverReport(draft, text, [], { sessionID: info.id, objective: objectives.current }, { relays: id, user })
  const delivered = draft.state.run?.inputs.at(-1)
  if (delivered) hold(draft, delivered.id)
}

/** Since when a person's message has waited behind the open step's calls. */
export const waitingSince = ({ inputs, step }: Run): number | undefined => {
  const sent = inputs.find(({ seen, pressingSince }) => !seen && pressingSince !== undefined)?.pressingSince
  return sent !== undefined && step?.phase._tag === "Replied" ? Math.max(sent, step.phase.at) : undefined
}
