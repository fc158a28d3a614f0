/** The life of a call. It ends once: with its result in its step or, if that has gone on, with a report. */
import * as Equal from "effect/Equal"
import { Metadata, Todo, ToolPart } from "keelson/protocol"
import { CallResult } from "../../domain/events/calls.js"
import type { OperationOutcome } from "../../domain/events/operations.js"
import { SessionEvent } from "../../domain/events/session-event.js"
import { type Call, findCall, findPassed, waitsOf } from "../../domain/state.js"
import { ruleOf, type Wait } from "../../domain/waits.js"
import { Draft } from "../draft.js"
import { deliverReport } from "../inputs/reports.js"
import { screenResult } from "../screen.js"
import { finishedState } from "./view.js"
import { waitsOfCall, waitsOfStep, withdrawalOf } from "./waits.js"

/** People see a passed call change in place. */
const amend = (draft: Draft, call: Call, result?: CallResult): void => {
  const { id, messageID, callID, tool, approved, noted, startedAt } = call
  const where = { id, sessionID: draft.state.info.id, messageID, type: "tool", tool, callID } as const
  const start = startedAt ?? draft.moment.at
  const part: ToolPart = {
    ...where,
    state: { status: "running", input: approved?.input ?? call.input, ...noted, time: { start } },
  }
  const state = result ? finishedState(part, result, draft.moment.at) : part.state
  draft.emit({ _tag: "CallAmended", part: { ...part, state }, ran: call.status === "running" || undefined })
}

export const closeWaits = (draft: Draft, id: string): void => {
  for (const wait of waitsOfCall(draft.state, id)) draft.emit(withdrawalOf(wait))
}

const showProgress = (draft: Draft, id: string): void => {
  const passed = findPassed(draft.state, id)
  if (passed) amend(draft, passed)
}

/** A call that is already running is one that is taken up again. */
export const startCall = (draft: Draft, id: string, input?: Metadata, workflow?: true): void => {
  if (findCall(draft.state, id)?.status !== "pending") return
  // Format 2 may have asked the same thing twice.
  closeWaits(draft, id)
  draft.emit({
    _tag: "ToolStarted",
    id,
    ...(input && { input }),
    ...(workflow && { workflow, user: findCall(draft.state, id)?.user }),
  })
  showProgress(draft, id)
}

export const noteCall = (draft: Draft, id: string, noted: NonNullable<Call["noted"]>): void => {
  draft.emit({ _tag: "ToolNoted", id, ...noted })
  showProgress(draft, id)
}

const childOf = ({ state }: Draft, id: string): string | undefined =>
  waitsOf(state, "task").find(({ partID, operation }) => partID === id && !operation)?.sessionID

interface Ending {
  /** What closes the wait that has brought the result. */
  readonly closing?: SessionEvent | undefined
  /** Set when the call was given up. The model is told, and is not woken for it. */
  readonly withdrawn?: boolean | undefined
}

export const endCall = (
  draft: Draft,
  id: string,
  given: CallResult,
  { closing, withdrawn = false }: Ending = {},
): void => {
  const passed = findPassed(draft.state, id)
  const child = childOf(draft, id)
  if (closing) draft.emit(closing)
  closeWaits(draft, id)
  if (!passed) return draft.emit({ _tag: "ToolFinished", id, result: given })
  const result = screenResult(given, draft.env)
  amend(draft, passed, result)
  const what = `${passed.by === "host" ? "The host's" : "The pending"} call of ${passed.tool} (${id}) ${withdrawn ? "was given up" : "has its outcome"}.`
  const text = `This is no message from the user. ${what}\n${result._tag === "Completed" ? result.output : result.error}`
  const files = (result._tag === "Completed" && result.attachments) || []
  deliverReport(
    draft,
    text,
    files,
    { sessionID: (!withdrawn && child) || draft.state.info.id, objective: passed.objective, partID: id },
    { quiet: withdrawn || passed.by === "host", user: passed.user },
  )
}

export const finishCall = (draft: Draft, id: string, result: CallResult): void => {
  draft.answer({ _tag: "FinishCall", id })
  // A background task's first result only says that it has begun, and passes its call.
  const goesOn =
    result._tag === "Completed" && waitsOfCall(draft.state, id).some((wait) => "background" in wait && wait.background)
  if (goesOn) draft.emit({ _tag: "ToolFinished", id, result })
  else endCall(draft, id, result, { withdrawn: findCall(draft.state, id)?.flow?.stopped?.withdrawn })
}

/** Ends a call with an error of the engine's own. */
export const failCall = (draft: Draft, id: string, error: string, ending?: Ending): void => {
  const child = childOf(draft, id)
  endCall(draft, id, { _tag: "Errored", error: child ? `${error} Its task_id is ${child}.` : error }, ending)
}

const stoppedBecause = ({ printed }: Draft, { id, status }: Call, why: string): string =>
  status === "pending"
    ? `Not run. ${why}`
    : `Stopped before it finished. ${why}${printed.has(id) ? ` It had printed:\n${printed.get(id)}` : ""}`

export const nothingUndone = "What its finished operations did was not undone."

/** Ends a call at once, wherever it has come to. */
export const cutCall = (draft: Draft, call: Call, why: string): void => {
  const error = stoppedBecause(draft, call, call.flow?.acted ? `${why} ${nothingUndone}` : why)
  if (call.status !== "finished") failCall(draft, call.id, error, { withdrawn: true })
}

/** As `cutCall`, but a workflow that has done something is passed instead, and ends once it has undone that. */
export const stopCall = (draft: Draft, call: Call, why: string): void => {
  const { id, flow, status } = call
  if (!flow?.acted) return cutCall(draft, call, why)
  if (status === "finished" || flow.stopped?.withdrawn) return
  closeWaits(draft, id)
  draft.emit({
    _tag: "WorkflowStopped",
    id,
    error: flow.stopped?.error ?? stoppedBecause(draft, call, why),
    withdrawn: true,
  })
  if (!findPassed(draft.state, id)) draft.emit({ _tag: "CallPassed", id })
}

/** Gives up all that goes on outside the step, but for the calls that have a wait which is spared. */
export const stopPassed = (draft: Draft, why: string, spares: (wait: Wait) => boolean = () => false): void => {
  for (const call of draft.state.passed) if (!waitsOfCall(draft.state, call.id).some(spares)) stopCall(draft, call, why)
}

/** Lets the step go on without these calls. Those that have not begun may rest on them, and so do not start. */
export const passCalls = (draft: Draft, ids: ReadonlyArray<string>): void => {
  const open = draft.state.run?.step?.calls.filter(({ status }) => status !== "finished") ?? []
  if (ids.length > 0 && !open.some(({ id }) => ids.includes(id))) return
  for (const { id, status, approved, parked, by } of open) {
    if (ids.includes(id) || (status === "pending" && (approved || parked || by))) draft.emit({ _tag: "CallPassed", id })
    else if (status === "pending") failCall(draft, id, "Not run. A new message came while an earlier call waited.")
  }
}

/** A message has waited long enough. The calls that are running become pending, and the model reads it. */
export const passRunning = (draft: Draft): void => {
  const ids = (draft.state.run?.step?.calls ?? []).flatMap(({ id, status }) => (status === "running" ? [id] : []))
  draft.answer({ _tag: "PassCalls", ids })
  passCalls(draft, ids)
}

/** Passes the step's parked calls that have a wait of which `passes` holds. */
export const passWaiting = (draft: Draft, passes: (wait: Wait) => boolean): void => {
  const waiting = waitsOfStep(draft.state).filter((wait) => passes(wait) && findCall(draft.state, wait.partID)?.parked)
  if (waiting.length > 0)
    passCalls(
      draft,
      waiting.map(({ partID }) => partID),
    )
}

/** Ends one operation of a workflow, with the wait that it is. */
export const endWaitOf = (
  draft: Draft,
  { partID, operation }: Wait,
  outcome: OperationOutcome,
  closing?: SessionEvent,
): void => {
  if (closing) draft.emit(closing)
  if (operation) draft.emit({ _tag: "OperationEnded", partID, ...operation, outcome })
}

export const expire = (draft: Draft, wait: Wait): void => {
  const { expired, atExpiry } = ruleOf(wait)
  const { id: requestID, partID } = wait
  const closing =
    "request" in wait ? ({ _tag: "CallResolved", partID, requestID, outcome: "expired" } as const) : undefined
  if (wait.operation) endWaitOf(draft, wait, { _tag: "Value", value: atExpiry }, closing)
  else if (expired) failCall(draft, partID, expired, { closing })
}

/** The todos go to the objective under which the step began, which a newer message may have set aside since. */
export const writeTodos = (draft: Draft, todos: ReadonlyArray<Todo>, callID = ""): void => {
  const { run, objectives } = draft.state
  const objective = findPassed(draft.state, callID)?.objective ?? run?.step?.objective
  if (objective === undefined || objective < objectives.retiredBelow) return
  const current = objective === objectives.current
  if (current && objectives.muted) draft.emit({ _tag: "TodosMuted", muted: false })
  // Writing the same list again is no change, and must not earn another reminder.
  if (!current || !Equal.equals(todos, objectives.todos))
    draft.emit({ _tag: "TodosWritten", objective, todos, current })
}
