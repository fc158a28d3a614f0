/** The decision to change who else has a session. */
import { sameJson } from "../../domain/json.js"
import type { Draft } from "../draft.js"
import { withdraw } from "../inputs/accept.js"

/** Takes back a user's queued, scheduled and recurring prompts, which would otherwise run in their name. */
export const withdrawAllOf = (draft: Draft, user: string): void => {
  const { queue, scheduled } = draft.state
  for (const input of [...queue, ...scheduled.map((one) => one.input)])
    if (input.user === user) withdraw(draft, input.id)
}

export const setShared = (draft: Draft, sharedWith: ReadonlyArray<string> = []): void => {
  const before = draft.state.info.sharedWith ?? []
  if (!draft.state.exists || sameJson([before], [sharedWith])) return
  const unshared = before.filter((user) => !sharedWith.includes(user))
  draft.emit({ _tag: "Updated", sharedWith, unshared })
  for (const user of unshared) withdrawAllOf(draft, user)
}
