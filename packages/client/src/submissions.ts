/** Sends prompts, in order within a session, and follows each to its outcome and settlement. */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import type * as P from "keelson/protocol"
import { type ApiClient, call, toProblem, Unreachable } from "./api.js"
import { persist } from "./backoff.js"
import { optimisticMessage, type Sent } from "./optimistic.js"
import type { Overview } from "./overview.js"
import type { Submission } from "./state.js"
import { type Store, withEntry } from "./store.js"
import { upsert, without } from "./transcript.js"

type Status = Submission["status"]

/** About half a minute of waits: enough for a server to restart. */
const tries = 9
/** How many finished submissions a session remembers. */
const remembered = 100

const newMessageID = (): string =>
  `msg_${Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("")}`

const isOver = ({ status }: Submission): boolean =>
  status.type === "accepted" && (status.settlement !== undefined || status.outcome._tag === "Recorded")

const refused = (tag: string, message: string): Status => ({ type: "refused", problem: { tag, message } })

const isReuse = (status: Status): boolean => status.type === "refused" && status.problem.tag === "MessageIDReused"

/** News of a prompt comes by reply and by event, in any order. Acceptance is final, unless it was of other content. */
const merge = (known: Status, news: Status): Status => {
  if (isReuse(known)) return known
  if (known.type !== "accepted" || isReuse(news)) return news
  if (news.type !== "accepted") return known
  const adds = (news.settlement && !known.settlement) || (news.judgement && !known.judgement)
  return adds ? { ...known, ...news } : known
}

const toSubmission = ({ messageID, draft, status }: Sent): Submission => ({ messageID, draft, status })

export const makeSubmissions = Effect.fnUntraced(function* (
  api: ApiClient,
  store: Store,
  overview: Overview,
  changed: (sessionID: string) => void,
) {
  const sent = new Map<string, ReadonlyArray<Sent>>()
  const shown = new WeakMap<Sent, Submission>()
  /** Sessions found to be deleted, for which a reply may still be on its way. */
  const gone = new Set<string>()
  const lastInLine = new Map<string, Fiber.Fiber<unknown>>()
  const run = yield* FiberSet.makeRuntime()

  const sentTo = (sessionID: string) => sent.get(sessionID) ?? []
  const find = (sessionID: string, id: string) => sentTo(sessionID).find(({ messageID }) => messageID === id)

  const show = (entry: Sent): Submission => {
    const submission = shown.get(entry) ?? toSubmission(entry)
    shown.set(entry, submission)
    return submission
  }

  const save = (sessionID: string, entries: ReadonlyArray<Sent>): void => {
    const old = new Set(entries.filter(isOver).slice(0, -remembered))
    // A draft that was never accepted outlives its session.
    const kept = without(
      entries,
      (entry) => old.has(entry) || (gone.has(sessionID) && entry.status.type === "accepted"),
    )
    if (kept.length > 0) sent.set(sessionID, kept)
    else sent.delete(sessionID)
    store.set({ submissions: withEntry(store.state.submissions, sessionID, sent.get(sessionID)?.map(show)) })
    changed(sessionID)
  }

  const learn = (sessionID: string, messageID: string, news: Status): void => {
    const known = find(sessionID, messageID)
    const status = known && merge(known.status, news)
    if (!known || !status || status === known.status) return
    save(
      sessionID,
      upsert(sentTo(sessionID), { ...known, status }, (entry) => entry === known),
    )
  }

  const forget = (sessionID: string): void => {
    if (!sent.has(sessionID)) return
    gone.add(sessionID)
    save(sessionID, sentTo(sessionID))
  }

  /** For a settlement whose event may have been missed. */
  const lookUp = (sessionID: string, messageID: string): void =>
    void persist(call(api.input.get({ params: { sessionID, messageID }, query: {} })), tries).pipe(
      Effect.map((status) => learn(sessionID, messageID, { type: "accepted", ...status })),
      Effect.catchTag("SessionNotFound", () => Effect.sync(() => forget(sessionID))),
      Effect.ignore,
      run,
    )

  /** A reply can be lost while its event arrives. The wait gives a reply that is merely slower its turn. */
  const acceptedByEvent = (sessionID: string, messageID: string) =>
    Effect.callback<P.Accepted>((resume) => {
      const check = (): void => {
        const status = find(sessionID, messageID)?.status
        if (status?.type !== "accepted") return
        stop()
        resume(Effect.delay(Effect.succeed(status.outcome), "1 second"))
      }
      const stop = store.listeners.add(check)
      return Effect.sync(stop)
    })

  const post = Effect.fnUntraced(function* (sessionID: string, { messageID, draft }: Sent) {
    const headers = { prefer: "return=representation" }
    const payload = { ...draft, messageID }
    const outcome = yield* call(api.input.promptAsync({ params: { sessionID }, headers, payload }))
    if (!outcome) return yield* new Unreachable({ message: "The server's reply held no outcome" })
    if (outcome._tag !== "Duplicate") return outcome
    lookUp(sessionID, messageID)
    return outcome.first
  })

  const deliver = (sessionID: string, entry: Sent): Effect.Effect<Status> =>
    Effect.match(persist(post(sessionID, entry), tries), {
      onSuccess: (outcome) => ({ type: "accepted", outcome }),
      onFailure: (error) => ({ type: "refused", problem: toProblem(error) }),
    })

  /** Sending belongs to the client, so it goes on when the caller stops waiting. */
  const submit = Effect.fnUntraced(function* (sessionID: string, prompt: string | P.Prompt) {
    const draft = typeof prompt === "string" ? { text: prompt } : prompt
    const messageID = draft.messageID ?? newMessageID()
    const now = yield* Clock.currentTimeMillis
    const optimistic = optimisticMessage(sessionID, messageID, draft, overview.info(sessionID), now)
    const entry: Sent = { messageID, draft, status: { type: "pending" }, optimistic }
    save(sessionID, [...without(sentTo(sessionID), (other) => other.messageID === messageID), entry])

    const ahead = lastInLine.get(sessionID)
    const heard = Effect.map(acceptedByEvent(sessionID, messageID), (outcome): Status => ({
      type: "accepted",
      outcome,
    }))
    const delivered = Effect.raceFirst(heard, deliver(sessionID, entry))
    const fiber = run(Effect.andThen(ahead ? Fiber.await(ahead) : Effect.void, delivered))
    lastInLine.set(sessionID, fiber)
    let status = refused("Unreachable", "The client was closed")
    fiber.addObserver((exit) => {
      if (lastInLine.get(sessionID) === fiber) lastInLine.delete(sessionID)
      if (exit._tag === "Success") status = exit.value
      learn(sessionID, messageID, status)
    })
    yield* Fiber.await(fiber)
    return show(find(sessionID, messageID) ?? { ...entry, status })
  })

  return {
    sentTo,
    submit,

    resend: (sessionID: string, messageID: string): Effect.Effect<Submission> =>
      Effect.suspend(() => {
        const known = find(sessionID, messageID)
        if (known?.status.type === "accepted") return Effect.succeed(show(known))
        if (known) return submit(sessionID, { ...known.draft, messageID })
        return Effect.succeed({ messageID, draft: {}, status: refused("NotFound", `No submission ${messageID}`) })
      }),

    dismiss: (sessionID: string, id: string): void =>
      save(
        sessionID,
        without(sentTo(sessionID), ({ messageID, status }) => messageID === id && status.type === "refused"),
      ),

    heard: (sessionID: string, { type, properties }: P.Event): void => {
      if (type === "input.accepted") {
        learn(sessionID, properties.outcome.messageID, { type: "accepted", outcome: properties.outcome })
      } else if (type === "input.judged") {
        const { messageID, result, intent } = properties
        const status = find(sessionID, messageID)?.status
        if (status?.type === "accepted")
          learn(sessionID, messageID, { ...status, judgement: { messageID, result, intent } })
      } else if (type === "input.settled") {
        const { messageID, settlement } = properties
        const status = find(sessionID, messageID)?.status
        if (status?.type === "accepted") learn(sessionID, messageID, { ...status, settlement })
        else if (status) lookUp(sessionID, messageID)
      }
    },

    forget,

    /** The last of each session is always looked up, to learn whether the session is still there. */
    resync: (): void => {
      gone.clear()
      for (const [sessionID, entries] of sent) {
        for (const entry of entries) if (!isOver(entry) || entry === entries.at(-1)) lookUp(sessionID, entry.messageID)
      }
    },
  }
})
