/** How every commit ends: a run that only waits goes to sleep, and the status and the head are brought up to date. */
import { Status } from "keelson/protocol"
import { Head } from "../domain/commit.js"
import { type Call, emptyState, openRequests, type SessionState } from "../domain/state.js"
import { Draft } from "./draft.js"
import { readyCalls } from "./owed.js"

/** A shorter wait is cheaper to sit out than to wake from. */
const shortestSleepMs = 60_000

const onlyWaits = ({ state: { run }, env, moment }: Draft): boolean => {
  const step = run?.step
  if (!step || run.owner !== env.owner || run.judging || step.external || env.sleeps === "never") return false
  const { phase, calls, requests } = step
  if (phase._tag === "Waiting") {
    // A clock that has been set back must not make a short wait look long.
    const from = Math.max(moment.at, run.failures.at(-1)?.at ?? 0)
    return env.sleeps === "on requests and timers" && phase.next - from > shortestSleepMs
  }
  // Waking starts a call again from its beginning, which only one that has changed nothing can bear.
  const asks = ({ id, status, readOnly }: Call) =>
    (status === "pending" || readOnly) && requests.some(({ partID, named }) => named && partID === id)
  const ready = phase._tag === "Replied" ? readyCalls(calls) : []
  return ready.length > 0 && ready.every((call) => call.awaits || asks(call))
}

const sameStatus = (a: Status, b: Status): boolean => a.type === b.type && JSON.stringify(a) === JSON.stringify(b)

export const closeCommit = (draft: Draft): void => {
  const status = draft.env.status(draft.state.run)
  if (!sameStatus(status, draft.state.status)) draft.emit({ _tag: "StatusChanged", status })
  if (onlyWaits(draft)) draft.emit({ _tag: "RunSlept" })
}

/** A schedule, an expiry, a long wait to retry and an owed notice are all this one timer. */
const wakeAt = ({ run, scheduled, deferrals, owedNotices }: SessionState): number | undefined => {
  const phase = run?.asleep ? run.step?.phase : undefined
  let soonest = Math.min(
    scheduled[0]?.at ?? Infinity,
    owedNotices[0]?.time ?? Infinity,
    phase?._tag === "Waiting" ? phase.next : Infinity,
  )
  for (const { call, approved } of deferrals) if (!approved) soonest = Math.min(soonest, call.expiresAt ?? Infinity)
  return soonest === Infinity ? undefined : soonest
}

/** A copy that has stored nothing for this long has lost its writer. */
const copyPatienceMs = 5 * 60_000

/** It names no tenant, parent or directory, so that none lists it. Its timer removes it. */
const partialHead = ({ info, seq, status, at }: SessionState): Head => ({
  info: emptyState(info.id).info,
  seq,
  status,
  active: true,
  asleep: true,
  wakeAt: at + copyPatienceMs,
})

export const headOf = (state: SessionState): Head => {
  if (state.copying) return partialHead(state)
  const { info, seq, status, run, delegations, deferrals, queue, scheduled, objectives } = state
  const active = run !== undefined || delegations.length > 0 || deferrals.length > 0
  const timer = wakeAt(state)
  return {
    info,
    seq,
    status,
    active,
    asleep: (active && delegations.length === 0 && (!run || run.asleep)) || undefined,
    asking: deferrals.length > 0 || openRequests(state).length > 0 || undefined,
    wakeAt: timer,
    delegating: delegations.length > 0 || undefined,
    todosAt: run || queue.length + scheduled.length + deferrals.length > 0 ? undefined : objectives.todosAt,
    owner: run?.owner,
    workspace: active || timer !== undefined ? state.workspace : undefined,
  }
}
