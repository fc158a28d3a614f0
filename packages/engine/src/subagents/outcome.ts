/** What became of a delegated task, in the words that the parent's model reads. */
import * as Effect from "effect/Effect"
import { type Failure, type Message, type Settlement, type StorageUnavailable, textOf } from "keelson/protocol"
import { inputName } from "../domain/names.js"
import type { WaitOf } from "../domain/waits.js"
import type { Journal } from "../ports/journal.js"
import { readPage } from "../transcript/pages.js"
import { readHead, walk } from "../transcript/scan.js"

export interface TaskOutcome {
  readonly state: "running" | "completed" | "incomplete" | "failed" | "stopped"
  readonly text: string
  /** The typed answer, if the task asked for one. */
  readonly structured?: unknown
  readonly failure?: Failure | undefined
}

/** The child's text cannot close the frame and go on as if someone else were speaking. */
export const describeTask = (childID: string, { state, text }: TaskOutcome): string =>
  `<task id="${childID}" state="${state}">\n${text.replace(/<(?=\/?(?:task|system-reminder)\b)/gi, "&lt;")}\n</task>`

const unanswered = (settlement: Settlement | undefined): TaskOutcome => {
  if (settlement?._tag === "Failed") {
    return {
      state: "failed",
      text: `${settlement.failure._tag}: ${settlement.failure.message}`,
      failure: settlement.failure,
    }
  }
  const refused = settlement?._tag === "Aborted" && settlement.reason === "rejected"
  return { state: "stopped", text: refused ? "The user refused its request." : "It was stopped before it finished." }
}

/** Far enough back to pass a closing call and an empty reply. */
const messagesSearched = 8

/** The newest words of the task, up to and including `replyID`. */
const lastWords = (messages: ReadonlyArray<Message>, inputID: string, replyID: string): string => {
  const [start, end] = [inputID, replyID].map((id) => messages.findIndex(({ info }) => info.id === id) + 1)
  const replies = messages.slice(start, end).filter(({ info }) => info.role === "assistant" && !info.summary)
  return replies.map(textOf).findLast((text) => /\S/.test(text)) ?? ""
}

/** That of the task or, if reports of its own pending calls woke the child again, of the last of those. */
const lastSettlement = Effect.fnUntraced(function* (
  journal: Journal["Service"],
  sessionID: string,
  inputID: string,
  from: number,
) {
  const own = new Set([inputID])
  let last: Settlement | undefined
  yield* walk(journal, sessionID, { after: from - 1 }, ({ events }) =>
    events.some((event) => {
      if (event._tag === "InputSettled" && own.has(event.id)) last = event.settlement
      if (event._tag !== "InputAccepted") return false
      if (event.input.report) own.add(event.input.id)
      return last !== undefined && !event.input.report
    }),
  )
  return last
})

/** For a task whose input has settled, or never will. */
export const readOutcome: (
  journal: Journal["Service"],
  task: WaitOf<"task">,
) => Effect.Effect<TaskOutcome, StorageUnavailable> = Effect.fnUntraced(
  function* (journal: Journal["Service"], { sessionID, id: inputID }: WaitOf<"task">) {
    const child = yield* journal.head(sessionID)
    const accepted = yield* journal.findInput(inputName(child?.info ?? {}, inputID))
    const settlement = accepted && (yield* lastSettlement(journal, sessionID, inputID, accepted.seq))
    if (!settlement || !("replyID" in settlement)) return unanswered(settlement)
    const head = yield* readHead(journal, sessionID)
    let page = yield* readPage(journal, head, messagesSearched)
    const replyIn = ({ messages }: typeof page) => messages.find(({ info }) => info.id === settlement.replyID)?.info
    // The child may have been given more since.
    if (!replyIn(page)) page = yield* readPage(journal, head)
    const [reply, words] = [replyIn(page), lastWords(page.messages, inputID, settlement.replyID)]
    if (settlement._tag === "Failed") {
      const { text, ...rest } = unanswered(settlement)
      return { ...rest, text: words === "" ? text : `${text}\nIts last words, which are no finished report:\n${words}` }
    }
    return reply?.role === "assistant" && reply.finish === "step-limit"
      ? ({ state: "incomplete", text: `It reached its step limit, so the work may be unfinished.\n${words}` } as const)
      : ({
          state: "completed",
          text: words,
          structured: reply?.role === "assistant" ? reply.structured : undefined,
        } as const)
  },
  Effect.catchTag(["SessionNotFound", "SessionDamaged"], ({ message }) =>
    Effect.succeed({ state: "failed", text: message } as const),
  ),
)
