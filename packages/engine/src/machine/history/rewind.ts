/** The decisions that move a session to another point of its history, and keep in view what that does not undo. */
import * as Result from "effect/Result"
import { type Message, type Part, type RewindChange, SessionBusy, type ToolPart } from "keelson/protocol"
import { noTokens } from "#internal/protocol"
import type { Cut } from "../../domain/events/history.js"
import type { EventOf } from "../../domain/events/session-event.js"
import type { SessionState } from "../../domain/state.js"
import { stopCall } from "../calls/calls.js"
import { isOpen, withdrawalOf } from "../calls/waits.js"
import type { Draft } from "../draft.js"
import { accept, type Submission } from "../inputs/accept.js"
import { latestModel } from "../inputs/choices.js"
import { abortTurn } from "../steps/end.js"

/** What lies beyond a cut and outlives it. */
export interface Lasting {
  /** The late outcomes of calls that were made before the cut, each with the id of its call. */
  readonly outcomes: ReadonlyArray<{ readonly message: Message; readonly origin: string }>
  /** The steps of the turn at the cut, each with only its calls that stay done. */
  readonly steps: ReadonlyArray<Message>
  /** The other calls that stay done: those of later turns and of subagents. */
  readonly calls: ReadonlyArray<ToolPart>
  /** The workflows that have something to undo. They do so after the move, which is then final. */
  readonly workflows: ReadonlyArray<{
    readonly part: ToolPart
    readonly since: number
    readonly user?: string | undefined
    readonly agent: string
    /** Set for a subagent's. */
    readonly ranIn?: string | undefined
    readonly changes: ReadonlyArray<RewindChange>
  }>
}

export interface Move {
  readonly cut: Cut
  /** Absent when the move undoes every rewind. */
  readonly before: string | undefined
  /** The state at the cut. */
  readonly past: SessionState
  readonly removed: ReadonlyArray<Message>
  readonly restored: ReadonlyArray<Message>
  readonly lasting: Lasting
  /** What the calls that are undone leave all the same. */
  readonly left: ReadonlyArray<RewindChange>
  /** The changes that a person chose to restore, in all the rewinds that can still be undone. */
  readonly picked: ReadonlyArray<string>
  /** The calls before the cut that were amended after it. */
  readonly amended: ReadonlyArray<EventOf<"CallAmended">>
}

/** It is stored as a new message at the end, and was paid for where it was made. */
const keep = (draft: Draft, { info, parts }: Message, parentID?: string, origin?: string): void => {
  const [id, created] = [draft.env.nextID("msg"), draft.messageTime]
  const moved: Message["info"] =
    info.role === "user"
      ? { ...info, id, time: { created } }
      : {
          ...info,
          id,
          parentID: parentID ?? info.parentID,
          time: { created, completed: created },
          cost: 0,
          tokens: noTokens,
          error: undefined,
          structured: undefined,
          finish: info.stays ? "stop" : "tool-calls",
        }
  const here = parts.map((part): Part => ({ ...part, sessionID: info.sessionID, messageID: id }))
  draft.emit({ _tag: "Kept", message: { info: moved, parts: here }, origin })
}

const listWhatStays = (draft: Draft, calls: ReadonlyArray<Part>, left: Move["left"], parentID: string): void => {
  if (calls.length + left.length === 0) return
  const { info } = draft.state
  const { id: sessionID, agent = "", directory = "" } = info
  const lines = left.map(({ name, reason = "" }) => `- ${name}: ${reason}`)
  const text = ["The conversation went back. What follows was not undone, and stays done.", ...lines].join("\n")
  const id = draft.env.nextID("prt")
  const heading: Part = { id, sessionID, messageID: id, type: "text", text, synthetic: true }
  keep(draft, {
    info: {
      id,
      sessionID,
      role: "assistant",
      parentID,
      time: { created: 0 },
      agent,
      mode: agent,
      ...(latestModel(info) ?? draft.env.models.default),
      path: { cwd: directory, root: directory },
      cost: 0,
      tokens: noTokens,
      stays: true,
    },
    // Clients sort parts by id.
    parts: [heading, ...calls.map((call) => ({ ...call, id: draft.env.nextID("prt") }))],
  })
}

export const allCalls = ({ steps, calls }: Lasting): ReadonlyArray<Part> => [
  ...steps.flatMap(({ parts }) => parts),
  ...calls,
]

const moveTo = (draft: Draft, { cut, before, past, removed, restored, lasting, picked, amended }: Move): void => {
  const gone = new Set(removed.flatMap(({ parts }) => parts.map(({ id }) => id)))
  draft.answer({ _tag: "Rewind" })
  for (const wait of draft.state.waits) if (gone.has(wait.partID) && isOpen(wait)) draft.emit(withdrawalOf(wait))
  const { current, retiredBelow, muted, setAside, todos } = past.objectives
  const { tokens, messages, instruction, question, reply } = past.context
  draft.emit({
    _tag: "Rewound",
    cut,
    before,
    removed: removed.map(({ info }) => info.id),
    restored,
    picked: picked.length > 0 ? picked : undefined,
    objectives: { current, retiredBelow, muted, setAside },
    context: { tokens, messages, instruction, question, reply },
  })
  draft.emit({ _tag: "TodosWritten", objective: current, todos, current: true })
  for (const event of amended) draft.emit(event)
  for (const { message, origin } of lasting.outcomes) keep(draft, message, instruction, origin)
  for (const { part, since, user, agent, ranIn } of lasting.workflows.toReversed()) {
    const { id, messageID, callID, tool, state } = part
    const rewound = { messageID, callID, tool, input: state.input, since, user, agent, ranIn }
    draft.emit({ _tag: "WorkflowStopped", id, error: "The user went back to before it.", withdrawn: true, rewound })
  }
}

export const rewind = (draft: Draft, move: Move): void => {
  moveTo(draft, move)
  listWhatStays(draft, allCalls(move.lasting), move.left, move.past.context.instruction ?? move.before ?? "")
}

/** Unless the input is an edit, the calls that stay are still its own, and the model goes on from their results. */
export const regenerate = (draft: Draft, move: Move, submission: Submission, isEdit: boolean) => {
  moveTo(draft, move)
  const { lasting } = move
  const below = (inputID: string) => {
    listWhatStays(draft, isEdit ? allCalls(lasting) : lasting.calls, move.left, inputID)
    if (!isEdit) for (const step of lasting.steps) keep(draft, step, inputID)
  }
  return accept(draft, submission, { below })
}

/** Stops the run so that all but the `standing` messages can be taken back. It cuts no work that will stand. */
export const stopForRewind = (draft: Draft, standing: ReadonlySet<string>): Result.Result<void, SessionBusy> => {
  const { run, info, passed } = draft.state
  const stepStands = run?.step && (standing.has(run.step.id) || run.turn?.input.scheduled)
  const atWork = passed.filter(({ parked }) => !parked)
  if (!stepStands && !atWork.some(({ messageID }) => standing.has(messageID))) {
    for (const call of atWork) stopCall(draft, call, "The user went back.")
    return Result.succeed(abortTurn(draft, "abort"))
  }
  return Result.fail(
    new SessionBusy({ message: `Session ${info.id} is busy with other work. Try again when it ends.` }),
  )
}
