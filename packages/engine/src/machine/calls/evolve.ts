/** How an event changes a call, in its step or after it, and what the calls wait for. */
import { operationKey, type OperationRef } from "../../domain/events/operations.js"
import { type EventOf, SessionEvent } from "../../domain/events/session-event.js"
import { indexOfID } from "../../domain/find-by-id.js"
import { sameJson } from "../../domain/json.js"
import { type Call, findCall, findPassed, hasOpenCall, type SessionState } from "../../domain/state.js"
import { type Wait, type WaitOf, waitOfOperation } from "../../domain/waits.js"
import { isOpen } from "./waits.js"

const changeIn = (calls: ReadonlyArray<Call>, id: string, change: (call: Call) => Partial<Call>) => {
  const index = indexOfID(calls, id)
  const call = calls[index]
  return call && call.status !== "finished" ? calls.with(index, { ...call, ...change(call) }) : calls
}

const changeCall = (state: SessionState, id: string, change: (call: Call) => Partial<Call>): SessionState => {
  const { run, passed } = state
  if (findPassed(state, id)) return { ...state, passed: changeIn(passed, id, change) }
  return run?.step
    ? { ...state, run: { ...run, step: { ...run.step, calls: changeIn(run.step.calls, id, change) } } }
    : state
}

const withoutPassed = (state: SessionState, id: string | undefined): SessionState => ({
  ...state,
  passed: state.passed.filter((call) => call.id !== id),
})

const begin = (state: SessionState, wait: Wait, change: (call: Call) => Partial<Call>): SessionState =>
  changeCall({ ...state, waits: [...state.waits, wait] }, wait.partID, change)

const woken = ({ parked, wakings = 0 }: Call): Partial<Call> =>
  parked ? { parked: undefined, wakings: wakings + 1 } : {}

/** Its call is taken up again. */
const end = (state: SessionState, wait: Wait | undefined, change?: (call: Call) => Partial<Call>): SessionState => {
  if (!wait) return state
  const rest = { ...state, waits: state.waits.filter((other) => other !== wait) }
  return changeCall(rest, wait.partID, (call) => ({
    ...(isOpen(wait) && woken(call)),
    ...change?.(call),
  }))
}

const changeTasks = (
  state: SessionState,
  change: (task: WaitOf<"task">) => Partial<WaitOf<"task">> | false,
): SessionState => ({
  ...state,
  waits: state.waits.map((wait) => (wait.kind === "task" ? { ...wait, ...change(wait) } : wait)),
})

/** Five rounds of a cycle of two. */
const roundsKept = 10

/** The step has done with the call. If the call is `passed`, it lives on outside. */
const leaveStep = (state: SessionState, id: string, output: string, isPassed: boolean): SessionState => {
  const call = isPassed ? findCall(state, id) : undefined
  const { run, ...rest } = changeCall(state, id, () => ({ status: "finished", output, parked: undefined }))
  const passed = call ? [...state.passed, call] : state.passed
  // A step that began before the newest input is no part of that input's turn.
  if (!run?.step || !run.turn?.steps || hasOpenCall(run.step)) return { ...rest, run, passed }
  const round = { calls: run.step.calls, ms: state.at - run.step.startedAt }
  return {
    ...rest,
    passed,
    run: { ...run, turn: { ...run.turn, rounds: [...run.turn.rounds, round].slice(-roundsKept) } },
  }
}

/** A call that has its result while it still waits is passed: a background task, or one for which format 2 stored a stand-in. */
const finish = (state: SessionState, { id, result }: EventOf<"ToolFinished">): SessionState => {
  if (result._tag === "Errored") {
    const left = leaveStep(state, id, result.error, false)
    return state.waits.length > 0 ? changeTasks(left, ({ partID }) => partID === id && { cancelled: true }) : left
  }
  const waits = state.waits.filter(
    (wait) => wait.partID !== id || wait.kind !== "task" || wait.background || wait.operation,
  )
  const stillWaits = waits.some(({ partID, operation }) => partID === id && !operation)
  const progressed = { ...state, waits, run: state.run && { ...state.run, crashes: 0 } }
  return leaveStep(
    stillWaits ? changeCall(progressed, id, () => ({ parked: true })) : progressed,
    id,
    result.output,
    stillWaits,
  )
}

/** Format 2 asked again for a permission that format 1 had left pending, and took an answer only under the new id. */
const replaces = (wait: Wait, earlier: Wait): boolean =>
  wait.kind === "permission" &&
  earlier.kind === "permission" &&
  wait.named === true &&
  !earlier.named &&
  wait.partID === earlier.partID &&
  sameJson([wait.request.permission, wait.request.patterns], [earlier.request.permission, earlier.request.patterns])

const ask = (state: SessionState, { partID, key, asked, named }: EventOf<"Asked">): SessionState => {
  const common = { id: asked.request.id, partID, key, named }
  const wait: Wait =
    asked._tag === "Permission"
      ? { ...common, kind: "permission", request: asked.request }
      : { ...common, kind: "question", request: asked.request }
  const waits = state.waits.filter((earlier) => !replaces(wait, earlier))
  // A parked call starts again from its beginning, which only one that has changed nothing can bear.
  return begin({ ...state, waits }, wait, (call) => ({
    asked: { ...call.asked, [key]: asked },
    parked: call.status === "pending" || call.readOnly || undefined,
  }))
}

const resolve = (state: SessionState, wait: Wait | undefined, event: EventOf<"CallResolved">): SessionState => {
  if (wait?.operation) return end(state, wait)
  if (event.outcome !== "approved" || wait?.kind !== "approval") return withoutPassed(end(state, wait), event.partID)
  const approved = { input: event.input ?? wait.request.input, withDefaults: wait.withDefaults }
  return end(state, wait, () => ({ approved }))
}

const operationNamed = (name: string | undefined) => (name === undefined ? undefined : { name })

const waitID = (operation: OperationRef): string => `${operation.partID}/${operationKey(operation)}`

const beginOperation = (state: SessionState, event: EventOf<"OperationBegan">): SessionState => {
  const { partID, name, part, kind, until: expiresAt } = event
  if (kind === "once") return changeCall(state, partID, ({ flow }) => ({ flow: flow && { ...flow, acted: true } }))
  if (kind === "undo" || kind === "approve" || kind === "agent") return state
  const wait = { id: waitID(event), kind: waitOfOperation[kind], partID, expiresAt, operation: { name, part } }
  return begin(state, wait, () => ({}))
}

const stopWorkflow = (
  state: SessionState,
  { id, error, withdrawn, rewound }: EventOf<"WorkflowStopped">,
): SessionState => {
  const stopped = { error, withdrawn }
  if (!rewound)
    return changeCall(state, id, (call) => ({ ...woken(call), flow: call.flow && { ...call.flow, stopped } }))
  const { since, ranIn, agent = state.info.agent ?? "", ...made } = rewound
  const call: Call = {
    id,
    ...made,
    parallel: false,
    readOnly: false,
    agent,
    objective: state.objectives.current,
    status: "running",
    flow: { since, acted: true, stopped, ...(ranIn && { ranIn }) },
    asked: {},
    answers: {},
  }
  return { ...state, passed: [...state.passed, call] }
}

export const evolveCalls = (state: SessionState, event: SessionEvent): SessionState => {
  const waitFor = (id: string) => state.waits.find((wait) => wait.id === id)
  switch (event._tag) {
    case "ToolStarted":
      return changeCall(state, event.id, () => ({
        status: "running",
        startedAt: state.at,
        ...(event.workflow && { flow: { since: state.seq } }),
      }))
    case "ToolNoted":
      return changeCall(state, event.id, ({ noted }) => ({
        noted: { title: event.title ?? noted?.title, metadata: event.metadata },
      }))
    case "ToolFinished":
      return finish(state, event)
    case "CallParked":
      return changeCall(state, event.id, () => ({ parked: true }))
    case "CallPassed":
      return leaveStep(state, event.id, event.id, true)
    case "CallAmended":
      return event.part.state.status === "running" ? state : withoutPassed(state, event.part.id)
    case "Asked":
      return ask(state, event)
    case "WaitNamed":
      return { ...state, waits: state.waits.map((wait) => (wait.id === event.id ? { ...wait, named: true } : wait)) }
    case "RequestClosed": {
      const wait = waitFor(event.id)
      return end(state, wait, ({ answers }) =>
        wait && "key" in wait ? { answers: { ...answers, [wait.key]: event.answer } } : {},
      )
    }
    case "CallDeferred": {
      const { partID, call: request, withDefaults } = event
      const { id, kind, expiresAt, operation: name } = request
      const wait = { id, kind, partID, expiresAt, request, withDefaults, operation: operationNamed(name) }
      return begin(state, wait, () => (wait.operation ? {} : { parked: true }))
    }
    case "CallResolved":
      return resolve(state, waitFor(event.requestID), event)
    case "Delegated": {
      const { inputID: id, partID, sessionID, background } = event
      return begin(
        state,
        {
          id,
          kind: "task",
          partID,
          sessionID,
          background,
          cancelled: false,
          operation: operationNamed(event.operation),
        },
        () => ({}),
      )
    }
    case "DelegationDetached":
      return changeTasks(state, ({ id }) => id === event.inputID && { background: true })
    case "DelegationsCancelled":
      return changeTasks(state, ({ id }) => (event.inputID ?? id) === id && { cancelled: true })
    case "DelegationClosed": {
      const wait = waitFor(event.inputID)
      return wait?.operation ? end(state, wait) : withoutPassed(end(state, wait), wait?.partID)
    }
    case "OperationBegan":
      return beginOperation(state, event)
    case "OperationEnded": {
      const read = event.signalled ? state.signals.findIndex(({ name }) => name === event.name) : -1
      const rest = read < 0 ? state : { ...state, signals: state.signals.toSpliced(read, 1) }
      return state.waits.length > 0 ? end(rest, waitFor(waitID(event))) : rest
    }
    case "WorkflowStopped":
      return stopWorkflow(state, event)
    case "CallWoken":
      return changeCall(state, event.id, woken)
    case "Signalled":
      return { ...state, signals: [...state.signals, { name: event.name, value: event.value }] }
    case "StepStarted": {
      const { run } = state
      const call = event.resumes && state.passed.find(({ approved, parked }) => approved && !parked)
      return call && run?.step
        ? withoutPassed({ ...state, run: { ...run, step: { ...run.step, approved: call.approved } } }, call.id)
        : state
    }
    case "Rewound": {
      const gone = new Set(event.removed)
      const passed = state.passed.filter(({ messageID }) => !gone.has(messageID))
      return changeTasks({ ...state, passed }, ({ id }) => event.tasks?.includes(id) === true && { cancelled: true })
    }
    case "Deleted":
      return { ...state, waits: [], passed: [], signals: [] }
    default:
      return state
  }
}
