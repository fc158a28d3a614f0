/** Carries a hold down to subagents. Each looks up just before it changes something, so no crash can lose the hold. */
import * as Effect from "effect/Effect"
import { type Message, textOf } from "keelson/protocol"
import { wordsOf } from "../domain/rules.js"
import { asRelayed, relay } from "../machine/calls/holds.js"
import { whileStorageIsAway } from "../ports/storage-away.js"
import { SessionStore } from "../store/session-store.js"
import type { Job } from "./job.js"

const isRelay = ({ info }: Message): boolean => info.role === "user" && info.report !== undefined

export const makeHeedAncestors = Effect.map(SessionStore, (store) => {
  /** What to relay, by the id that the person's own message has. So a message is shown once, however it comes down. */
  const unreadIn = (sessionID: string) =>
    store.hold(sessionID, (session) =>
      Effect.map(store.read(sessionID), ({ run, unread = [] }): ReadonlyArray<readonly [string, string]> => {
        const messagesOf = (ids: ReadonlyArray<string>) =>
          ids.flatMap(
            (id) => session.transcript.entries.findLast(({ message }) => message.info.id === id)?.message ?? [],
          )
        // A hold outlasts a turn that failed, and the person's own words then go in place of the reminder of them.
        const held = [...messagesOf(run?.heldBy ?? []), ...messagesOf(unread).filter((message) => !isRelay(message))]
        const relays = held.filter(isRelay)
        // Messages are read in order, so the relays that are unread are the latest.
        const origins = run?.relayed.slice(run.relayed.length - relays.length) ?? []
        return held.map((message) =>
          isRelay(message)
            ? [origins[relays.indexOf(message)] ?? message.info.id, textOf(message)]
            : [message.info.id, asRelayed(wordsOf(message) || "(an attachment, with no words)")],
        )
      }),
    )

  /** If a session above has a message that this one has not been shown, the job's call is held and the job ends here. */
  return Effect.fnUntraced(function* (job: Job) {
    const { ancestors, run } = job.session.state
    const unread = yield* Effect.orDie(whileStorageIsAway(Effect.forEach(ancestors, unreadIn)))
    const fresh = Array.from(new Map(unread.flat())).filter(([id]) => !run?.relayed.includes(id))
    if (fresh.length > 0) yield* job.commit((draft) => fresh.forEach(([id, text]) => relay(draft, id, text)))
  })
})
