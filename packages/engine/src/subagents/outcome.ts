/** What became of a delegated task, in the words that the parent's model reads. */
import * as Effect from "effect/Effect"
import { type Settlement, type StorageUnavailable, textOf } from "keelson/protocol"
import type { Delegation } from "../machine/state.js"
import type { Journal } from "../ports/journal.js"
import { readSettlement } from "../transcript/inputs.js"
import { readMessage } from "../transcript/pages.js"
import { readHead } from "../transcript/scan.js"

export interface TaskOutcome {
  readonly state: "running" | "completed" | "failed" | "stopped"
  readonly text: string
}

/** The child's text cannot close the frame and go on as if someone else were speaking. */
export const describeTask = (childID: string, { state, text }: TaskOutcome): string =>
  `<task id="${childID}" state="${state}">\n${text.replace(/<(?=\/?(?:task|system-reminder)\b)/gi, "&lt;")}\n</task>`

const unanswered = (settlement: Settlement | undefined): TaskOutcome => {
  if (settlement?._tag === "Failed") {
    return { state: "failed", text: `${settlement.failure._tag}: ${settlement.failure.message}` }
  }
  const refused = settlement?._tag === "Aborted" && settlement.reason === "rejected"
  return { state: "stopped", text: refused ? "The user refused its request." : "It was stopped before it finished." }
}

/** For a task whose input has settled, or never will. */
export const readOutcome: (
  journal: Journal["Service"],
  delegation: Delegation,
) => Effect.Effect<TaskOutcome, StorageUnavailable> = Effect.fnUntraced(
  function* (journal: Journal["Service"], { sessionID, inputID }: Delegation) {
    const accepted = yield* journal.findInput(inputID)
    const settlement = accepted && (yield* readSettlement(journal, sessionID, inputID, accepted.seq))
    if (settlement?._tag !== "Answered") return unanswered(settlement)
    const reply = yield* readMessage(journal, (yield* readHead(journal, sessionID)).info, settlement.replyID)
    return { state: "completed", text: reply ? textOf(reply) : "" } as const
  },
  Effect.catchTag(["SessionNotFound", "SessionDamaged"], ({ message }) =>
    Effect.succeed({ state: "failed", text: message } as const),
  ),
)
