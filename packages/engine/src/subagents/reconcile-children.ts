/**
 * Finishes what a parent's journal says of its children: stops the cancelled, ends the calls of those that are done,
 * and lets a message pass one that waits for someone else. It needs no owner and may run anywhere any number of times.
 */
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as FiberMap from "effect/FiberMap"
import { CallResult } from "../domain/events/calls.js"
import { clip } from "../domain/json.js"
import { inputName } from "../domain/names.js"
import { findCall, findPassed, hasUnseenInput, isUnsettled, type SessionState, waitsOf } from "../domain/state.js"
import { ruleOf, type WaitOf } from "../domain/waits.js"
import { makeConclude } from "../execution/conclude.js"
import { errored } from "../execution/results.js"
import { endCall, endWaitOf, passCalls } from "../machine/calls/calls.js"
import type { Draft } from "../machine/draft.js"
import { DecisionEnv } from "../machine/env.js"
import { Journal } from "../ports/journal.js"
import { Recoverer } from "../recovery/recoverer.js"
import { inNoContext } from "../run-state/async-context.js"
import { Runs } from "../run-state/runs.js"
import { SessionStore } from "../store/session-store.js"
import type { Family } from "./family.js"
import { describeTask, readOutcome, type TaskOutcome } from "./outcome.js"

/** A subagent's own background work may yet change its answer. */
const isAtWork = (child: SessionState, inputID: string): boolean =>
  isUnsettled(child, inputID) || child.passed.length > 0 || child.run?.turn?.input.report !== undefined

const resultOf = ({ sessionID }: WaitOf<"task">, outcome: TaskOutcome, limit: number): CallResult => {
  const output = describeTask(sessionID, { ...outcome, text: clip(outcome.text, Math.max(0, limit - frameBytes)) })
  return outcome.state === "failed" || outcome.state === "stopped" ? errored(output) : { _tag: "Completed", output }
}

/** Room for what surrounds a child's words. */
const frameBytes = 256

const close = (draft: Draft, { id, partID }: WaitOf<"task">, result: CallResult): void => {
  const task = waitsOf(draft.state, "task").find((open) => open.id === id)
  if (!task) return
  const closing = { _tag: "DelegationClosed", inputID: id } as const
  draft.answer({ _tag: "CloseTask" })
  // Format 2 left a cancelled background task's call open.
  if (task.cancelled && !findPassed(draft.state, partID)) draft.emit(closing)
  else endCall(draft, partID, result, { closing, withdrawn: task.cancelled })
}

const closeOperation = (
  draft: Draft,
  { id }: WaitOf<"task">,
  { state, text, structured, failure }: TaskOutcome,
): void => {
  const task = waitsOf(draft.state, "task").find((open) => open.id === id)
  if (!task) return
  const closing = { _tag: "DelegationClosed", inputID: id } as const
  draft.answer({ _tag: "CloseTask" })
  if (task.cancelled) draft.emit(closing)
  else if (state === "completed")
    endWaitOf(draft, task, { _tag: "Value", value: structured === undefined ? text : structured }, closing)
  else endWaitOf(draft, task, { _tag: "Error", message: text, fields: failure && { failure } }, closing)
}

const hasMessage = ({ run, scheduled }: SessionState, now: number): boolean =>
  run !== undefined && (hasUnseenInput(run) || (scheduled[0]?.at ?? Infinity) <= now)

export const startReconcilingChildren = Effect.fnUntraced(function* ({ abortTree, delegates }: Family) {
  const journal = yield* Journal
  const store = yield* SessionStore
  const runs = yield* Runs
  const recoverer = yield* Recoverer
  const { secrets, limits, now } = yield* DecisionEnv
  const conclude = yield* makeConclude

  const passIfBlocked = Effect.fnUntraced(function* (parent: SessionState, partID: string, child: SessionState) {
    if (findPassed(parent, partID) || !hasMessage(parent, now())) return
    const waits = [child, ...(yield* delegates(child))].flatMap((state) => state.waits)
    if (!waits.some((wait) => ruleOf(wait).onMessage === "passes")) return
    yield* recoverer.command(parent.info.id, (draft) => {
      draft.answer({ _tag: "PassCalls", ids: [partID] })
      if (hasMessage(draft.state, now())) passCalls(draft, [partID])
    })
  })

  const reconcileChild = Effect.fnUntraced(function* (parent: SessionState, task: WaitOf<"task">) {
    const { sessionID, partID, cancelled } = task
    const call = findCall(parent, partID)
    // A call that is not parked is still starting its child, even if it has been cancelled.
    if (cancelled) yield* store.hold(parent.info.id, runs.quiet)
    else if (!call?.parked && !(task.operation && (yield* journal.findInput(inputName(parent.info, task.id))))) return
    const child = yield* Effect.catchTag(
      store.read(sessionID),
      ["SessionNotFound", "SessionDamaged"],
      () => Effect.undefined,
    )
    if (child && isAtWork(child, task.id)) {
      if (!cancelled) return yield* passIfBlocked(parent, partID, child)
      yield* abortTree(sessionID)
    }
    const outcome = yield* readOutcome(journal, task)
    if (task.operation) return yield* recoverer.command(parent.info.id, (draft) => closeOperation(draft, task, outcome))
    const result = resultOf(task, outcome, limits.toolOutputBytes)
    const ending = (draft: Draft, screened = result) => close(draft, task, screened)
    yield* recoverer.command(
      parent.info.id,
      call && !cancelled ? yield* conclude(parent, call, result, ending) : ending,
    )
  })

  /** The parents for which another round is wanted. Whatever fails is tried again by the next sweep. */
  const wanted = new Set<string>()
  const rounds = Effect.fnUntraced(
    function* (parentID: string) {
      // The listener that asks for a round holds the parent's lock.
      yield* Effect.yieldNow
      while (wanted.delete(parentID)) {
        const parent = yield* store.read(parentID)
        yield* Effect.forEach(waitsOf(parent, "task"), (one) => Effect.ignore(reconcileChild(parent, one)), {
          concurrency: 8,
          discard: true,
        })
      }
    },
    (round) => Effect.ignore(round),
    Effect.catchDefect((defect) => Effect.logError(secrets.screen(Cause.pretty(Cause.die(defect))))),
  )
  const fork = yield* FiberMap.makeRuntime<never, string>()
  const reconcileChildren = (parentID: string): void => {
    wanted.add(parentID)
    inNoContext(() => fork(parentID, rounds(parentID), { onlyIfMissing: true }))
  }

  store.listen({
    changed: ({ state: { info, run, waits, ancestors } }, here) => {
      if (!here) return
      if (waits.some(({ kind }) => kind === "task")) reconcileChildren(info.id)
      const isBlocked = waits.some((wait) => ruleOf(wait).onMessage === "passes")
      for (const id of isBlocked ? ancestors : run ? [] : ancestors.slice(-1)) reconcileChildren(id)
    },
  })
  recoverer.onSweep(({ info, delegating }) => delegating && reconcileChildren(info.id))
})
