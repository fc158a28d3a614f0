/**
 * Finishes what a parent's journal says of its children: stops the cancelled, and delivers background reports.
 * It needs no owner and may run anywhere any number of times, since a report and its delegation's end are one commit.
 */
import * as Effect from "effect/Effect"
import { clip } from "../json.js"
import { accept } from "../machine/accept.js"
import type { Draft } from "../machine/draft.js"
import { type Delegation, isUnsettled, type SessionState } from "../machine/state.js"
import type { Services } from "../runtime/services.js"
import { command } from "../runtime/takeover.js"
import { abortTree } from "./family.js"
import { describeTask, readOutcome, type TaskOutcome } from "./outcome.js"

const needsTending = ({ cancelled, detached }: Delegation): boolean => cancelled || detached

export const hasChildrenToTend = (state: SessionState): boolean => state.delegations.some(needsTending)

const close = (draft: Draft, inputID: string, outcome: TaskOutcome): void => {
  const { delegations, info, objectives } = draft.state
  const delegation = delegations.find((open) => open.inputID === inputID)
  if (!delegation) return
  draft.emit({ _tag: "DelegationClosed", inputID })
  if (!delegation.detached || !info.agent || !info.model) return
  const { sessionID, objective, cancelled } = delegation
  const task = describeTask(sessionID, { ...outcome, text: clip(outcome.text, draft.host.limits.toolOutputBytes) })
  const text = `A background task has ended. This is its report, and no message from the user.\n${task}`
  const report = {
    id: draft.host.nextID("msg"),
    parts: [{ type: "text", text, synthetic: true }] as const,
    agent: info.agent,
    model: { providerID: info.model.providerID, modelID: info.model.id },
    report: { sessionID, objective },
  }
  accept(draft, report, cancelled || objective < objectives.retiredBelow)
}

const tendOne = Effect.fnUntraced(function* (services: Services, parentID: string, delegation: Delegation) {
  const { registry, supervisor, journal } = services
  const { sessionID, inputID, cancelled } = delegation
  // The cancelled call may be in the middle of prompting its child.
  if (cancelled) yield* registry.hold(parentID, (parent) => supervisor.quiet(parent))
  const working = yield* registry.state(sessionID).pipe(
    Effect.map((child) => isUnsettled(child, inputID)),
    Effect.catchTag(["SessionNotFound", "SessionDamaged"], () => Effect.succeed(false)),
  )
  if (working && !cancelled) return
  if (working) yield* abortTree(services, sessionID)
  const outcome = yield* readOutcome(journal, delegation)
  yield* command(services, parentID, (draft) => close(draft, inputID, outcome))
})

/** Gives a function that starts a round for a parent. Whatever fails is tried again by the next sweep. */
export const makeTending = (services: () => Services, fork: (chore: Effect.Effect<void>) => void) => {
  /** For each parent with a round under way, whether another is wanted after it. */
  const again = new Map<string, boolean>()

  const rounds = Effect.fnUntraced(function* (parentID: string) {
    while (again.get(parentID)) {
      again.set(parentID, false)
      const due = (yield* services().registry.state(parentID)).delegations.filter(needsTending)
      const tend = (delegation: Delegation) => Effect.ignore(tendOne(services(), parentID, delegation))
      yield* Effect.forEach(due, tend, { concurrency: 8, discard: true })
    }
  })

  return (parentID: string): void => {
    const underWay = again.has(parentID)
    again.set(parentID, true)
    if (underWay) return
    fork(
      Effect.ensuring(
        Effect.ignore(rounds(parentID)),
        Effect.sync(() => again.delete(parentID)),
      ),
    )
  }
}
