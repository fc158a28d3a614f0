/** How an event changes the run, its turn and its open step. */
import type { Commit } from "../../domain/commit.js"
import type { Input } from "../../domain/events/inputs.js"
import type { EventOf, SessionEvent } from "../../domain/events/session-event.js"
import { hasText, type ReplyPart } from "../../domain/events/steps.js"
import { isSureContinue } from "../../domain/rules.js"
import { type Call, hasPassedAtWork, type Run, type SessionState, type Step, type Turn } from "../../domain/state.js"

const newTurn = (input: Turn["input"]): Turn => {
  return {
    input,
    model: input.model,
    steps: 0,
    reminders: 0,
    todosChangedSinceReminder: false,
    rounds: [],
    spoke: undefined,
  }
}

const startCompaction = (
  run: Run,
  { id, agent, model }: EventOf<"CompactionStarted">,
  user: string | undefined,
): Run => {
  // A compaction on request has no input to take its turn from, and is the owner's.
  const turn =
    run.turn ?? newTurn({ id, user, agent, model, intent: "mixed_continue", rule: "synthetic", synthetic: true })
  return { ...run, turn, compaction: id, failures: [], reminders: [] }
}

/** A report joins the turn that is under way. A steer begins one, under the same terms unless it states its own. */
const turnFor = (input: Turn["input"], joined: Turn | undefined): Turn => {
  if (!joined) return newTurn(input)
  if (input.report) return { ...joined, input: { ...joined.input, id: input.id, shell: undefined, call: undefined } }
  const { system = joined.input.system, tools = joined.input.tools, format = joined.input.format } = input
  return newTurn({ ...input, system, tools, format })
}

/** The transcript has the content, so the state need not. */
const withoutContent = (input: Input) => ({ ...input, parts: undefined, partIDs: undefined, files: undefined })

const deliver = (run: Run, input: Input, steers: boolean, at: number): Run => {
  const pressingSince = input.synthetic || isSureContinue(input) ? undefined : at
  const inputs = [...run.inputs, { id: input.id, seen: false, pressingSince }]
  const relayed = input.relays ? [...run.relayed, input.relays] : run.relayed
  const joins = run.inputs.length > 0 && (steers || input.report !== undefined)
  const turn = turnFor(withoutContent(input), joins ? run.turn : undefined)
  return { ...run, inputs, relayed, turn, ending: undefined, reminders: joins ? run.reminders : [] }
}

const startStep = (
  run: Run,
  event: EventOf<"StepStarted">,
  { objectives, backends }: SessionState,
  startedAt: number,
): Run => {
  const { id, agent, model, reminder, kept, last } = event
  const { turn } = run
  return {
    ...run,
    inputs: kept || event.resumes ? run.inputs : run.inputs.map((input) => ({ id: input.id, seen: true })),
    note: kept ? run.note : undefined,
    turn: turn && event.reconcile ? { ...turn, reminders: turn.reminders + 1, todosChangedSinceReminder: false } : turn,
    reminders: reminder === undefined ? run.reminders : [...run.reminders, { stepID: id, text: reminder }],
    step: {
      id,
      last,
      agent,
      model,
      user: turn?.input.user,
      objective: objectives.current,
      reminder,
      kept,
      shell: event.shell ? event.parentID : undefined,
      by: event.shell ? (event.byHost ? "host" : "user") : undefined,
      external: event.external ? { sent: false } : undefined,
      unsentInputs: backends.unsentInputs,
      startedAt,
      phase: { _tag: "Calling" },
      calls: [],
    },
  }
}

const withCalls = (step: Step, parts: ReadonlyArray<ReplyPart>): ReadonlyArray<Call> => [
  ...step.calls,
  ...parts
    .filter((part) => part.type === "tool")
    .map(({ id, callID, tool, input, parallel = false, readOnly = false, madeUp }): Call => {
      const { id: messageID, agent, objective, approved } = step
      return {
        id,
        messageID,
        callID,
        tool,
        input,
        parallel,
        readOnly,
        ...(madeUp && { madeUp }),
        agent,
        objective,
        approved,
        ...(step.user !== undefined && { user: step.user }),
        ...(step.by && { by: step.by }),
        status: "pending",
        asked: {},
        answers: {},
      }
    }),
]

const evolveStep = (run: Run, step: Step, event: SessionEvent, at: number): Run => {
  switch (event._tag) {
    case "AttemptFailed": {
      const phase = { _tag: "Waiting", next: event.next, parked: event.parked === true } as const
      const { failure, parked, mend } = event
      return {
        ...run,
        failures: [...run.failures, { failure, model: step.model, at, parked, mend }],
        turn: run.turn && event.model ? { ...run.turn, model: event.model } : run.turn,
        step: { ...step, phase, model: event.model ?? step.model },
      }
    }
    case "AttemptStarted":
      return { ...run, step: { ...step, phase: { _tag: "Calling" } } }
    case "OutputGiven":
      return { ...run, step: { ...step, output: "given" } }
    case "OutputRefused": {
      const turn = run.turn && { ...run.turn, refusedOutputs: (run.turn.refusedOutputs ?? 0) + 1 }
      return { ...run, turn, step: { ...step, output: { refused: event.message } } }
    }
    case "PromptSent":
      return { ...run, step: { ...step, external: { sent: true } } }
    case "Progressed":
      return { ...run, step: { ...step, calls: withCalls(step, event.parts) } }
    case "Replied": {
      const calls = withCalls(step, event.parts)
      const spoke = run.turn?.spoke || hasText(event.parts)
      const turn = run.turn && !step.kept ? { ...run.turn, steps: run.turn.steps + 1, spoke } : run.turn
      const heldBy = step.held || step.kept || step.shell ? run.heldBy : []
      return {
        ...run,
        turn,
        heldBy,
        crashes: 0,
        failures: [],
        step: { ...step, phase: { _tag: "Replied", at }, calls },
      }
    }
    case "StepEnded":
      return { ...run, step: undefined, compaction: undefined, failures: [] }
    case "StepDropped":
      return { ...run, step: undefined, reminders: run.reminders.filter(({ stepID }) => stepID !== step.id) }
    default:
      return run
  }
}

export const evolveRun = (
  state: SessionState,
  event: SessionEvent,
  { seq, at }: Pick<Commit, "seq" | "at">,
): Run | undefined => {
  if (event._tag === "RunStarted") {
    const { owner, workspace } = event
    // Every field is there from the start, as in `emptyState`.
    return {
      owner,
      workspace,
      epoch: seq,
      crashes: 0,
      inputs: [],
      heldBy: [],
      relayed: [],
      reminders: [],
      failures: [],
      offered: undefined,
      asleep: undefined,
      turn: undefined,
      judging: undefined,
      compaction: undefined,
      note: undefined,
      ending: undefined,
      step: undefined,
    }
  }
  const { run } = state
  if (!run) return undefined
  switch (event._tag) {
    case "RunEnded":
    case "Deleted":
      return undefined
    case "RunEnding":
      return { ...run, ending: event.ending }
    case "OperationEnded":
      return run.crashes > 0 && event.outcome._tag !== "Unknown" ? { ...run, crashes: 0 } : run
    case "RunReleased":
      return { ...run, owner: undefined, ...(event.offered && { offered: true }) }
    case "RunSlept":
      return { ...run, owner: undefined, asleep: true }
    case "RunWoke":
      return { ...run, owner: event.owner, epoch: seq, asleep: undefined, offered: undefined }
    case "RunClaimed":
      return {
        ...run,
        owner: event.owner,
        epoch: seq,
        offered: undefined,
        note: event.note,
        crashes: run.crashes + (event.counted ? 1 : 0),
      }
    case "InputAccepted":
      if (event.outcome === "Queued" || event.outcome === "Recorded") return run
      return deliver(run, event.input, event.outcome === "Steered", at)
    case "InputDelivered":
      return deliver(run, event.input, false, at)
    case "TurnRetried": {
      const turn = state.failedTurn && newTurn(state.failedTurn.input)
      return { ...run, turn, note: event.note, inputs: event.ids.map((id) => ({ id, seen: true })) }
    }
    case "ObjectiveChanged":
      if (!event.takesStep || !run.step) return { ...run, reminders: [] }
      return { ...run, reminders: [], step: { ...run.step, objective: event.objective } }
    case "CallsHeld":
      return { ...run, heldBy: [...run.heldBy, event.messageID], step: run.step && { ...run.step, held: true } }
    case "JudgeAsked": {
      const steered = run.inputs.length > 1 || hasPassedAtWork(state)
      return { ...run, judging: run.turn && { input: run.turn.input, steered, until: event.until } }
    }
    case "Judged":
      return { ...run, judging: undefined }
    case "InputSettled": {
      const heldBy = run.heldBy.filter((id) => id !== event.id)
      return { ...run, heldBy, inputs: run.inputs.filter(({ id }) => id !== event.id) }
    }
    case "TodosWritten":
      return run.turn && event.current ? { ...run, turn: { ...run.turn, todosChangedSinceReminder: true } } : run
    case "CompactionStarted":
      return startCompaction(run, event, state.info.user)
    case "StepStarted":
      return startStep(run, event, state, at)
    default:
      return run.step ? evolveStep(run, run.step, event, at) : run
  }
}
