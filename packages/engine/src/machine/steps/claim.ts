/** The decision to take over a run whose owner is gone. After it, the run goes on by the ordinary path. */
import { Failure } from "keelson/protocol"
import { Command } from "../../domain/events/command.js"
import type { Outage, RecoveryRules } from "../../domain/rules.js"
import type { Call, SessionState } from "../../domain/state.js"
import { ruleOf } from "../../domain/waits.js"
import { cutCall, failCall, stopCall } from "../calls/calls.js"
import { waitsOfStep } from "../calls/waits.js"
import { Draft } from "../draft.js"
import { dropJudge } from "../objectives/judging.js"
import { restartStep } from "./begin.js"
import { failRun } from "./end.js"

export type Claim = Extract<Command, { readonly _tag: "Claim" }>

const outcomeUnknown =
  "Outcome unknown: the server stopped while this call was running. It was not run again. " +
  "Check what it did before you repeat it."

const mayHaveActed: Failure = {
  _tag: "Interrupted",
  stage: "run",
  rule: "prompt-was-sent",
  message: "The server stopped during the agent's turn. The prompt may have reached it, so it was not sent again.",
  advice: 'Check what the agent did, then send "continue".',
}

/** The calls that the owner was running. */
export const callsInFlight = ({ run, passed }: SessionState): ReadonlyArray<Call> =>
  [...(run?.step?.calls ?? []), ...passed].filter(({ status, parked }) => status === "running" && !parked)

const waitedFor = (state: SessionState, childWaits = false): Outage["waitedFor"] => {
  const waits = waitsOfStep(state)
  if (childWaits || waits.some((wait) => ruleOf(wait).onMessage === "dismisses")) return "person"
  if (waits.some(({ kind }) => kind === "task")) return "subagent"
  return state.run?.step?.phase._tag === "Waiting" ? "provider" : undefined
}

/** With `toAbort` nothing is resumed, and the abort that follows closes whatever is open. */
export const claim = (draft: Draft, command: Claim, rules: RecoveryRules): void => {
  const { state, moment } = draft
  const { run, info, at } = state
  if (!run) return
  if (run.offered) {
    draft.answer(command)
    return draft.emit({ _tag: "RunWoke", owner: draft.env.owner })
  }
  const { phase, external } = run.step ?? {}
  const after = run.owner === undefined ? "shutdown" : "crash"
  const since = Math.max(at, command.lastSeen ?? 0, phase?._tag === "Waiting" ? phase.next : 0)
  const { downMs, counted } = rules.measure({
    after,
    now: moment.at,
    since,
    waitedFor: waitedFor(state, command.childWaits),
  })
  const orphan = { sessionID: info.id, downMs, crashes: run.crashes + (counted ? 1 : 0) }

  draft.answer(command)
  draft.emit({ _tag: "RunClaimed", owner: draft.env.owner, after, counted, note: rules.resumeNote(orphan) })
  for (const wait of state.waits) if ("key" in wait && !wait.named) draft.emit({ _tag: "WaitNamed", id: wait.id })
  for (const { id, tool: name, flow } of callsInFlight(state)) {
    if (!flow && !rules.mayRepeat({ name, repeatable: command.repeatable.includes(id) }))
      failCall(draft, id, outcomeUnknown)
  }
  dropJudge(draft, "interrupted")
  if (command.toAbort) return
  if (external?.sent) return failRun(draft, mayHaveActed)
  const verdict = rules.judge(orphan)
  if (verdict._tag === "Close") {
    // A workflow outlives any downtime. One that keeps crashing undoes, and is cut if that crashes too.
    const wasOnlyDown = rules.judge({ ...orphan, downMs: 0 })._tag === "Resume"
    for (const { id, flow, status } of draft.state.run?.step?.calls ?? [])
      if (flow && wasOnlyDown && status === "running") draft.emit({ _tag: "CallPassed", id })
    for (const call of draft.state.passed) {
      if (call.parked || (call.flow && wasOnlyDown)) continue
      const stop = call.flow?.stopped ? cutCall : stopCall
      stop(draft, call, verdict.failure.message)
    }
    failRun(draft, verdict.failure)
  }
  // A new message also takes away whatever clients heard of the cut reply.
  else if (phase?._tag === "Calling") restartStep(draft)
}
