/** How every commit ends: a run that only waits goes to sleep, and the status and the head are brought up to date. */
import { RequestKind, Status } from "keelson/protocol"
import { Head } from "../domain/commit.js"
import { emptyState, hasPassedAtWork, type SessionState } from "../domain/state.js"
import { ruleOf } from "../domain/waits.js"
import { advance } from "./advance.js"
import { pendingRequests, waitsOfStep } from "./calls/waits.js"
import { Draft } from "./draft.js"
import { stepOnlyWaits } from "./owed.js"

/** A shorter wait is cheaper to sit out than to wake from. */
const shortestSleepMs = 60_000

const onlyWaits = ({ state, env, moment }: Draft): boolean => {
  const { run } = state
  if (!run?.step || run.owner !== env.owner || run.judging || run.step.external) return false
  if (hasPassedAtWork(state)) return false
  const { phase } = run.step
  if (phase._tag === "Waiting") {
    // A clock that has been set back must not make a short wait look long.
    const from = Math.max(moment.at, run.failures.at(-1)?.at ?? 0)
    return env.sleeps === "on requests and timers" && phase.next - from > shortestSleepMs
  }
  return phase._tag === "Replied" && state.waits.length > 0 && stepOnlyWaits(state, (wait) => ruleOf(wait).sleeps)
}

const sameStatus = (a: Status, b: Status): boolean => a.type === b.type && JSON.stringify(a) === JSON.stringify(b)

export const closeCommit = (draft: Draft): void => {
  advance(draft)
  const [waiting] = waitsOfStep(draft.state).flatMap((wait) => ruleOf(wait).shows ?? [])
  const status = draft.env.status(draft.state.run, waiting)
  if (!sameStatus(status, draft.state.status)) draft.emit({ _tag: "StatusChanged", status })
  if (onlyWaits(draft)) draft.emit({ _tag: "RunSlept" })
  if (draft.env.role === "web" && draft.state.run?.owner === draft.env.owner)
    draft.emit({ _tag: "RunReleased", offered: true })
}

/** A schedule, an expiry, a long wait to retry and an owed notice are all this one timer. */
const wakeAt = ({ run, scheduled, waits, owedNotices }: SessionState): number | undefined => {
  const phase = run?.asleep ? run.step?.phase : undefined
  let soonest = Math.min(
    scheduled[0]?.at ?? Infinity,
    owedNotices[0]?.time ?? Infinity,
    phase?._tag === "Waiting" ? phase.next : Infinity,
  )
  for (const { expiresAt = Infinity } of waits) soonest = Math.min(soonest, expiresAt)
  return soonest === Infinity ? undefined : soonest
}

/** A copy that has stored nothing for this long has lost its writer. */
export const copyPatienceMs = 5 * 60_000

/** It names no tenant, parent or directory, so that none lists it. Its timer removes it. */
const partialHead = ({ info, seq, status, at }: SessionState): Head => ({
  info: emptyState(info.id).info,
  seq,
  status,
  active: true,
  asleep: true,
  wakeAt: at + copyPatienceMs,
})

/** Every commit writes the head again, and every list reads it. */
const longestRequestsInHead = 8_192

const requestsInHead = (state: SessionState): Pick<Head, "askingFor" | "requests"> => {
  const requests = pendingRequests([state])
  return {
    askingFor: RequestKind.literals.filter((kind) => requests[kind].length > 0),
    requests: JSON.stringify(requests).length <= longestRequestsInHead ? requests : undefined,
  }
}

export const headOf = (state: SessionState): Head => {
  if (state.copying) return partialHead(state)
  const { info, seq, status, run, waits, queue, scheduled, objectives } = state
  const active = run !== undefined || waits.length > 0
  const delegating = waits.some((wait) => !ruleOf(wait).sleeps)
  const asking = waits.some((wait) => "request" in wait)
  const timer = wakeAt(state)
  return {
    info,
    seq,
    status,
    active,
    asleep: (active && !delegating && (!run || run.asleep)) || undefined,
    asking: asking || undefined,
    held: state.queueHeld || undefined,
    wakeAt: timer,
    delegating: delegating || undefined,
    todosAt: run || queue.length + scheduled.length + waits.length > 0 ? undefined : objectives.todosAt,
    owner: run?.owner,
    workspace: active || timer !== undefined ? state.workspace : undefined,
    ...(asking && requestsInHead(state)),
  }
}
