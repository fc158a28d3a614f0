/** The decision to accept an input, and what that does to the run. */
import * as Result from "effect/Result"
import { type Accepted, InboxFull, NotFound, type QueuedInput, SessionBusy } from "keelson/protocol"
import type { AcceptedTag } from "#internal/protocol"
import { Input } from "../../domain/events/inputs.js"
import type { Recurrence } from "../../domain/recurrence.js"
import { type Reading, wordsOf } from "../../domain/rules.js"
import { ruleOf, type Wait } from "../../domain/waits.js"
import { holdFor } from "../calls/holds.js"
import { dismissRequests } from "../calls/requests.js"
import { findWait } from "../calls/waits.js"
import type { Draft } from "../draft.js"
import { askJudgeAbout, dropJudge } from "../objectives/judging.js"
import { applyObjective } from "../objectives/objectives.js"
import { screened } from "../screen.js"
import { endWaitForAnotherModel } from "../steps/attempts.js"
import { supersede } from "../steps/end.js"
import { forAgent, latestModel } from "./choices.js"
import { holdQueue } from "./queue.js"
import { startRun } from "./reports.js"

/** An input before it has been classified. */
export type Submission = Omit<Input, keyof Reading | "partIDs" | "synthetic">

const titleLength = 80

const classify = (draft: Draft, submission: Submission, busy: boolean): Input => {
  const texts = submission.parts.filter((part) => part.type === "text")
  // A shell line asks nothing of the model, whatever its words.
  const synthetic = submission.shell !== undefined || (texts.length > 0 && texts.every((part) => part.synthetic))
  const partIDs = submission.parts.map(() => draft.env.nextID("prt"))
  if (synthetic) return { ...submission, partIDs, synthetic, intent: "mixed_continue", rule: "synthetic" }
  const { intent, rule, unsure, pauses } = draft.env.control.intent(wordsOf(submission), { busy })
  return { ...submission, partIDs, synthetic: undefined, intent, rule, unsure, pauses }
}

const outcomeWhenBusy = ({ delivery = "auto", intent }: Input): AcceptedTag => {
  if (delivery === "queue") return "Queued"
  return delivery === "interrupt" || (delivery === "auto" && intent === "redirect") ? "Redirected" : "Steered"
}

const takeTitle = (draft: Draft, input: Input): void => {
  if (draft.state.titled || input.shell !== undefined) return
  // Hidden before it is cut, so that no cut leaves half a secret.
  const start = draft.env.secrets
    .hide(wordsOf(input))
    .trimStart()
    .slice(0, 2 * titleLength)
  const title = Array.from(start.split(/[\r\n]/, 1)[0] ?? "").slice(0, titleLength)
  if (title.length > 0) draft.emit({ _tag: "Updated", title: title.join("").trimEnd() })
}

export const receiptOf = (input: Input, _tag: AcceptedTag, seq: number): Accepted => {
  const { id: messageID, intent, rule, agent, model } = input
  return { _tag, messageID, intent, rule, agent, model, seq }
}

export const queuedView = ({
  id: messageID,
  parts,
  shell,
  call,
  scheduled,
  intent,
  agent,
  model,
}: Input): QueuedInput => ({
  messageID,
  parts,
  ...(shell !== undefined && { shell }),
  ...((call || scheduled) && { byHost: true }),
  intent,
  agent,
  model,
})

const refusal = ({ state, env }: Draft, input: Input, outcome: AcceptedTag): SessionBusy | InboxFull | undefined => {
  if (outcome === "Recorded" || !state.run) return undefined
  if (input.delivery === "if_idle") return new SessionBusy({ message: `Session ${state.info.id} is busy.` })
  // A redirect empties the inbox, so it is never turned away.
  if (outcome === "Redirected") return undefined
  const waiting = state.queue.length + state.run.inputs.length
  if (waiting < env.limits.waitingInputs) return undefined
  return new InboxFull({
    message: `Session ${state.info.id} already has ${waiting} inputs waiting, which is the limit.`,
  })
}

interface Terms {
  readonly noReply?: boolean | undefined
  /** The call that the input is given in place of. */
  readonly refusedCall?: string | undefined
  /** Whether a subagent waits for someone else. */
  readonly childWaits?: boolean | undefined
  /** Stores what goes between the input and its first step. */
  readonly below?: ((inputID: string) => void) | undefined
}

export const accept = (
  draft: Draft,
  submission: Submission,
  { noReply, refusedCall, childWaits, below }: Terms = {},
): Result.Result<Accepted, SessionBusy | InboxFull> => {
  const busy = draft.state.run !== undefined
  const input = classify(draft, forAgent(draft.env, submission), busy)
  const outcome = noReply ? "Recorded" : busy ? outcomeWhenBusy(input) : "Started"
  const refused = refusedCall === undefined && refusal(draft, input, outcome)
  if (refused) return Result.fail(refused)

  draft.answer({ _tag: "Accept", refusedCall, childWaits })
  takeTitle(draft, input)
  if (outcome === "Started") startRun(draft)
  const isDelivered = outcome !== "Recorded" && outcome !== "Queued"
  if (isDelivered && !input.synthetic) dropJudge(draft, "stale")
  const spares = (wait: Wait) =>
    input.pauses === true && (ruleOf(wait).onMessage === "passes" || (wait.kind === "task" && childWaits === true))
  if (outcome === "Redirected") supersede(draft, input.id, spares)
  draft.emit({ _tag: "InputAccepted", input, outcome, time: draft.messageTime })
  below?.(input.id)
  if (outcome !== "Recorded" && !input.synthetic && input.intent !== "redirect") holdQueue(draft, false)
  if (isDelivered) applyObjective(draft, input, busy, { spares })
  if (isDelivered && !input.synthetic) dismissRequests(draft, refusedCall)
  // An explicit delivery leaves nothing to doubt.
  if (isDelivered && !input.synthetic && (input.delivery ?? "auto") === "auto") {
    holdFor(draft, input)
    if (outcome !== "Redirected") askJudgeAbout(draft, input, busy)
  }
  if (outcome === "Steered") endWaitForAnotherModel(draft)
  return Result.succeed(receiptOf(input, outcome, draft.moment.seq))
}

/** A refusal with words is a person's message, so the model reads it as theirs and not as a tool's output. */
export const doInstead = (
  draft: Draft,
  requestID: string,
  text: string,
  user?: string,
): Result.Result<void, NotFound> =>
  Result.map(findWait(draft.state, "permission", requestID, draft.moment.at), ({ partID }) => {
    const { run, info } = draft.state
    const { agent, model } = run?.turn?.input ?? {
      agent: info.agent ?? "",
      model: latestModel(info) ?? draft.env.models.default,
    }
    const parts = [{ type: "text", text }] as const
    accept(
      draft,
      { id: draft.env.nextID("msg"), parts, user, agent, model, delivery: "steer" },
      { refusedCall: partID },
    )
  })

/** It is accepted now, as a queued input is, and gets the first turn that is free from its time on. */
export const schedule = (
  draft: Draft,
  submission: Submission,
  at: number,
  recurs?: Recurrence,
): Result.Result<Accepted, InboxFull> => {
  const { state, env } = draft
  if (state.scheduled.length >= env.limits.waitingInputs) {
    const message = `Session ${state.info.id} already has ${state.scheduled.length} inputs scheduled, which is the limit.`
    return Result.fail(new InboxFull({ message }))
  }
  const input = classify(draft, forAgent(env, { ...submission, scheduled: true }), false)
  draft.answer({ _tag: "Schedule" })
  draft.emit({
    _tag: "InputAccepted",
    input,
    outcome: "Queued",
    time: draft.messageTime,
    schedule: { at, workspace: env.workspace, ...(recurs && { recurs }) },
  })
  return Result.succeed(receiptOf(input, "Queued", draft.moment.seq))
}

const findQueued = ({ state }: Draft, messageID: string): Result.Result<Input, NotFound> => {
  const input = state.queue.find(({ id }) => id === messageID)
  if (input) return Result.succeed(input)
  return Result.fail(new NotFound({ message: `Input ${messageID} is not in the queue of session ${state.info.id}.` }))
}

const findEditable = (draft: Draft, messageID: string): Result.Result<Input, NotFound> =>
  Result.filterOrFail(
    findQueued(draft, messageID),
    ({ call }) => !call,
    () => new NotFound({ message: `Input ${messageID} is a call by the host, which has no text to edit.` }),
  )

export const editQueued = (draft: Draft, messageID: string, parts: Input["parts"], files?: Input["files"]) =>
  Result.map(findEditable(draft, messageID), (queued) => {
    // What is shown must be what runs, so a shell line stays one only while it reads as one, and as it is stored.
    const [only] =
      parts.length === 1 && queued.shell !== undefined ? screened(Input.fields.parts, parts, draft.env) : []
    const shell = only?.type === "text" && only === parts[0] ? /^!(.*\S.*)$/s.exec(only.text)?.[1] : undefined
    const input = screened(Input, classify(draft, { ...queued, parts, files, shell }, true), draft.env)
    draft.answer({ _tag: "EditQueued" })
    draft.emit({ _tag: "InputEdited", input })
    return queuedView(input)
  })

const findWaiting = (draft: Draft, messageID: string): Result.Result<Input, NotFound> => {
  const later = draft.state.scheduled.find(({ input }) => input.id === messageID)
  return later ? Result.succeed(later.input) : findQueued(draft, messageID)
}

/** Gives whether it was held. */
export const releaseQueue = (draft: Draft): boolean => {
  if (!draft.state.queueHeld) return false
  draft.answer({ _tag: "ReleaseQueue" })
  startRun(draft)
  holdQueue(draft, false)
  return true
}

export const withdraw = (draft: Draft, messageID: string) =>
  Result.map(findWaiting(draft, messageID), ({ id }) => {
    draft.emit({ _tag: "InputSettled", id, settlement: { _tag: "Withdrawn" } })
    holdQueue(draft, draft.state.queueHeld)
  })
