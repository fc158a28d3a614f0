/** An input's acceptance and settlement, straight from the journal. */
import * as Effect from "effect/Effect"
import type { SessionInfo, Settlement } from "keelson/protocol"
import type { Commit } from "../domain/commit.js"
import { guestInputName, inputName } from "../domain/names.js"
import { leavesFailure } from "../machine/inputs/evolve.js"
import { receiptOf } from "../machine/inputs/accept.js"
import type { Journal } from "../ports/journal.js"
import { walk } from "./scan.js"

export const readAcceptance = Effect.fnUntraced(function* (
  journal: Journal["Service"],
  info: SessionInfo,
  messageID: string,
) {
  const ofGuest = info.sharedWith && (yield* journal.findInput(guestInputName(info.id, messageID)))
  const found = ofGuest ?? (yield* journal.findInput(inputName(info, messageID)))
  if (!found) return undefined
  const { sessionID, seq } = found
  const [commit] = yield* journal.read(sessionID, { after: seq - 1, limit: 1 })
  if (!commit) return undefined
  for (const event of commit.events) {
    if (event._tag !== "InputAccepted" || event.input.id !== messageID) continue
    return {
      sessionID,
      commit,
      input: event.input,
      time: event.time,
      at: event.schedule?.at,
      recurs: event.schedule?.recurs,
      outcome: receiptOf(event.input, event.outcome, seq),
    }
  }
  return undefined
})

export type Acceptance = NonNullable<Effect.Success<ReturnType<typeof readAcceptance>>>

export const settlementIn = (commit: Commit | undefined, messageID: string): Settlement | undefined => {
  for (const event of commit?.events ?? []) {
    if (event._tag === "InputSettled" && event.id === messageID) return event.settlement
  }
  return undefined
}

/** Follows one input through its session's commits. A failure stands only once the history has moved on without a retry. */
export class SettlementSearch {
  settlement: Settlement | undefined
  private readonly messageID: string

  constructor(messageID: string) {
    this.messageID = messageID
  }

  /** Gives whether the settlement is final. */
  readonly read = ({ events }: Commit): boolean =>
    events.some((event) => {
      if (event._tag === "TurnRetried" && event.ids.includes(this.messageID)) this.settlement = undefined
      if (event._tag === "InputSettled" && event.id === this.messageID) this.settlement = event.settlement
      return this.settlement !== undefined && (this.settlement._tag !== "Failed" || leavesFailure(event))
    })
}

export const readSettlement = (journal: Journal["Service"], sessionID: string, messageID: string, acceptedIn: number) =>
  Effect.suspend(() => {
    const search = new SettlementSearch(messageID)
    return Effect.map(walk(journal, sessionID, { after: acceptedIn - 1 }, search.read), () => search.settlement)
  })
