/** Decisions that open a step. */
import { noTokens } from "#internal/protocol"
import { dueTodos, hasUnseenInput, isUnsettled, type Turn } from "../../domain/state.js"
import { Draft } from "../draft.js"
import { agentNamed } from "../env.js"
import { dueCompaction, keptMessages, startCompaction } from "./compaction.js"

interface Nudge {
  readonly reminder?: string | undefined
  readonly reconcile?: boolean
}

export const stepLimitOf = ({ env }: Draft, agent: string): number =>
  agentNamed(env, agent)?.steps ?? env.limits.stepsPerTurn

const askForReport =
  "This is the last step that you may take, so call no tool. Answer now: say what you found, what you did, and what remains."

const ownCallOf = ({ shell, call }: Turn["input"]): Turn["input"]["call"] =>
  shell === undefined ? call : { tool: "bash", input: { command: shell } }

/** A person's shell line or the host's call is a step whose reply no model wrote, so it runs, stops and recovers as any call does. */
const runOwnCall = (draft: Draft, { input, model }: Turn, call: NonNullable<Turn["input"]["call"]>): void => {
  const [id, partID] = [draft.env.nextID("msg"), draft.env.nextID("prt")]
  const { agent } = input
  const marks = { shell: true, ...(input.call && { byHost: true }) }
  draft.emit({ _tag: "StepStarted", id, parentID: input.id, agent, model, time: draft.messageTime, ...marks })
  const parts = [{ type: "tool", id: partID, callID: partID, ...call }] as const
  draft.emit({ _tag: "Replied", parts, finish: "stop", tokens: noTokens, cost: 0 })
}

/** A verdict that comes after its input has settled has nothing to act on. */
export const outrunJudge = (draft: Draft): void => {
  const messageID = draft.state.run?.judging?.input.id
  if (messageID !== undefined && !isUnsettled(draft.state, messageID))
    draft.emit({ _tag: "Judged", messageID, result: "stale" })
}

/** Begins the next step, or first the summary that makes room for it. */
export const beginStep = (draft: Draft, nudge: Nudge = {}): void => {
  const turn = draft.state.run?.turn
  if (!turn) return
  const { input, model } = turn
  const own = ownCallOf(input)
  if (own) {
    outrunJudge(draft)
    return runOwnCall(draft, turn, own)
  }
  const due = dueCompaction(draft, "ahead")
  if (due) startCompaction(draft, due, input.agent, model)
  outrunJudge(draft)
  const { run } = draft.state
  const step = {
    _tag: "StepStarted",
    id: draft.env.nextID("msg"),
    agent: input.agent,
    model,
    time: draft.messageTime,
    parentID: run?.compaction || input.id,
  } as const
  if (run?.compaction) return draft.emit({ ...step, kept: keptMessages(draft) })
  if (input.external) return draft.emit({ ...step, external: true })
  const opens = run && hasUnseenInput(run) && !input.synthetic
  const opening = opens ? draft.env.control.openingReminder(input.intent, dueTodos(draft.state)) : undefined
  const last = draft.state.steps + 1 >= stepLimitOf(draft, input.agent) || undefined
  const reminder = last ? askForReport : [run?.note, opening ?? nudge.reminder].filter(Boolean).join("\n") || undefined
  const reminded = reminder !== undefined || Boolean(run?.reminders.length) || undefined
  draft.emit({ ...step, reminder, reminded, last, reconcile: nudge.reconcile })
}

/** Replaces a step that has nothing to keep by one below the newest input, so that no answer sits above its question. */
export const restartStep = (draft: Draft): void => {
  const { run } = draft.state
  // A newer input may have changed the objective that the reminder was about.
  const reminder = run && !hasUnseenInput(run) ? run.step?.reminder : undefined
  draft.emit({ _tag: "StepDropped" })
  beginStep(draft, { reminder })
}
