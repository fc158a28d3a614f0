/** What a state asks of its owner. The runtime starts what appears here, and interrupts what leaves. */
import * as Record from "effect/Record"
import type { Call, Run, SessionState, Step } from "../domain/state.js"
import { cancelCallName } from "../domain/tool.js"
import type { Wait } from "../domain/waits.js"
import { waitingSince } from "./calls/holds.js"
import { waitsOfStep } from "./calls/waits.js"

/** `key` names one piece of work for as long as it is owed, and never another. */
export type Work = { readonly key: string } & (
  | { readonly _tag: "CallModel" | "RunBackend" }
  | { readonly _tag: "AskJudge" }
  | { readonly _tag: "Wait"; readonly until: number }
  | { readonly _tag: "AwaitCalls"; readonly since: number }
  | { readonly _tag: "RunTool"; readonly call: Call }
)

/** Of the calls that have done nothing yet. The rest come up as these begin, and have no fiber until then. */
const mostInLine = 64

/** Once this is false it stays so, and thus no call that is ready ever drops out of the line. */
const isUntouched = ({ status, parked, wakings, asked }: Call): boolean =>
  status === "pending" && !parked && !wakings && Record.isEmptyReadonlyRecord(asked)

/** Calls run in the model's order; neighbours that are all parallel run together. */
const readyCalls = (calls: ReadonlyArray<Call>): ReadonlyArray<Call> => {
  const ready: Array<Call> = []
  let inLine = 0
  for (const call of calls) {
    if (call.status === "finished") continue
    if (!call.parallel) return ready.length > 0 ? ready : [call]
    if (isUntouched(call) && ++inLine > mostInLine) break
    ready.push(call)
  }
  return ready
}

/** Whether the open step can do nothing but wait, and only in ways of which `allows` holds. */
export const stepOnlyWaits = (state: SessionState, allows: (wait: Wait) => boolean): boolean => {
  const step = state.run?.step
  const ready = readyCalls(step?.calls ?? [])
  // A cancellation does not wait its turn, so it may be at work behind a call that waits.
  const inHand = [...ready, ...cancelsIn(step).filter(({ status }) => status !== "finished")]
  return ready.length > 0 && inHand.every(({ parked }) => parked) && waitsOfStep(state).every(allows)
}

/** By the phase that a reply began, so that its calls are looked through once. */
const cancelsByReply = new WeakMap<Step["phase"], ReadonlyArray<number>>()

/** The calls of `cancel_call` in a step's reply. */
export const cancelsIn = (step: Step | undefined): ReadonlyArray<Call> => {
  if (step?.phase._tag !== "Replied") return []
  const { phase, calls } = step
  const places = cancelsByReply.get(phase) ?? calls.flatMap(({ tool }, index) => (tool === cancelCallName ? index : []))
  cancelsByReply.set(phase, places)
  return places.flatMap((index) => calls[index] ?? [])
}

export const callKey = (epoch: number, { id, wakings = 0 }: Call): string => `tool/${epoch}/${id}/${wakings}`

export const nothingOwed: ReadonlyMap<string, Work> = new Map()

/** Every piece of work asks after every commit whether it is still owed, so each state is worked out once. */
const known = new WeakMap<SessionState, ReadonlyMap<string, Work>>()

/** By key, in the order in which to start. */
export const owed = (state: SessionState, owner: string): ReadonlyMap<string, Work> => {
  const { run } = state
  if (run?.owner !== owner) return nothingOwed
  const found = known.get(state)
  if (found) return found
  const byKey = new Map<string, Work>()
  for (const work of stepWork(run)) byKey.set(work.key, work)
  const judgeKey = run.judging && `judge/${run.epoch}/${run.judging.input.id}`
  if (judgeKey) byKey.set(judgeKey, { _tag: "AskJudge", key: judgeKey })
  for (const call of callsInHand(state, run)) {
    const key = callKey(run.epoch, call)
    byKey.set(key, { _tag: "RunTool", key, call })
  }
  known.set(state, byKey)
  return byKey
}

const stepWork = (run: Run): ReadonlyArray<Work> => {
  const { epoch, step, failures } = run
  const since = waitingSince(run)
  if (since !== undefined) return [{ _tag: "AwaitCalls", key: `patience/${epoch}/${step?.id}`, since }]
  if (!step || step.phase._tag === "Replied") return []
  const attempt = `${epoch}/${step.id}/${failures.length}`
  if (step.phase._tag === "Waiting") return [{ _tag: "Wait", key: `wait/${attempt}`, until: step.phase.next }]
  return [{ _tag: step.external ? "RunBackend" : "CallModel", key: `call/${attempt}` }]
}

/**
 * The passed calls that are at work come first. The step's own wait their turn behind them, unless they only read.
 * A cancellation goes ahead of everything, since it may be of the call that the others wait for.
 */
const callsInHand = ({ passed }: SessionState, { step, heldBy }: Run): ReadonlyArray<Call> => {
  const calls = step?.phase._tag === "Replied" ? step.calls : []
  if (calls.length + passed.length === 0) return calls
  const atWork = passed.filter(({ parked }) => !parked)
  const running = atWork.filter(({ status }) => status === "running")
  const cancels = cancelsIn(step).filter(({ status }) => status !== "finished")
  const earlier = running.length + heldBy.length + cancels.length > 0 ? running : readyCalls(atWork)
  const mayStart = ({ status, readOnly, parallel }: Call) =>
    status === "running" || readOnly || earlier.every((other) => other.parallel && parallel)
  const own = readyCalls(calls).filter((call) => !call.parked && mayStart(call))
  return [...earlier, ...cancels.filter(({ parked }) => !parked), ...own]
}
