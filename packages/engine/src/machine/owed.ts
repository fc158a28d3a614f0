/** What a state asks of its owner. The runtime starts what appears here, and interrupts what leaves. */
import type { Call, Run, SessionState, Step } from "../domain/state.js"

/** `key` names one piece of work for as long as it is owed, and never another. */
export type Work = { readonly key: string } & (
  | { readonly _tag: "CallModel" | "RunBackend" }
  | { readonly _tag: "AskJudge" }
  | { readonly _tag: "Wait"; readonly until: number }
  | { readonly _tag: "RunTool"; readonly call: Call }
)

/** Calls run in the model's order; neighbours that are all parallel run together. */
export const readyCalls = (calls: ReadonlyArray<Call>): ReadonlyArray<Call> => {
  const open = calls.filter(({ status }) => status !== "finished")
  const serial = open.findIndex(({ parallel }) => !parallel)
  return serial === -1 ? open : open.slice(0, Math.max(serial, 1))
}

export const callKey = (epoch: number, partID: string): string => `tool/${epoch}/${partID}`

export const nothingOwed: ReadonlyMap<string, Work> = new Map()

/** Every piece of work asks after every commit whether it is still owed, so each state of a run is worked out once. */
const known = new WeakMap<Run, ReadonlyMap<string, Work>>()

/** By key, in the order in which to start. */
export const owed = ({ run }: SessionState, owner: string): ReadonlyMap<string, Work> => {
  if (!run?.step || run.owner !== owner) return nothingOwed
  const found = known.get(run)
  if (found) return found
  const byKey = new Map<string, Work>()
  for (const work of runWork(run, run.step)) byKey.set(work.key, work)
  known.set(run, byKey)
  return byKey
}

const runWork = (run: Run, step: Step): ReadonlyArray<Work> => {
  const work = stepWork(run, step)
  if (!run.judging) return work
  const mayGoOn = (item: Work) => item._tag !== "RunTool" || !couldBeHeld(item.call)
  return [...work.filter(mayGoOn), { _tag: "AskJudge", key: `judge/${run.epoch}/${run.judging.input.id}` }]
}

export const couldBeHeld = ({ status, readOnly }: Call): boolean => status === "pending" && !readOnly

const stepWork = (run: Run, step: Step): ReadonlyArray<Work> => {
  const { epoch } = run
  const attempt = `${epoch}/${step.id}/${run.failures.length}`
  switch (step.phase._tag) {
    case "Calling":
      return [{ _tag: step.external ? "RunBackend" : "CallModel", key: `call/${attempt}` }]
    case "Waiting":
      return [{ _tag: "Wait", key: `wait/${attempt}`, until: step.phase.next }]
    case "Replied":
      return callsInHand(step.calls).map((call) => ({ _tag: "RunTool", key: callKey(epoch, call.id), call }))
  }
}

/** Of the calls that have neither begun nor asked anything. The rest come up as these do, and have no fiber until then. */
const mostInLine = 64

const callsInHand = (calls: ReadonlyArray<Call>): ReadonlyArray<Call> => {
  let inLine = 0
  return readyCalls(calls).filter(
    ({ awaits, status, asked }) => !awaits && (status !== "pending" || hasAny(asked) || inLine++ < mostInLine),
  )
}

const hasAny = (record: object): boolean => {
  for (const _ in record) return true
  return false
}
