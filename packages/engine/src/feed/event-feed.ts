/** Publishes every commit, whichever process made it, in the journal's order and once. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Semaphore from "effect/Semaphore"
import * as Stream from "effect/Stream"
import type { Event, StorageUnavailable } from "keelson/protocol"
import type { StoredCommit } from "../domain/commit.js"
import { Limits } from "../domain/limits.js"
import type { Streaming } from "../domain/news.js"
import { sizeOf } from "../domain/size.js"
import { emptyState } from "../domain/state.js"
import { Journal } from "../ports/journal.js"
import { noRelay, Relay, type Relayed } from "../ports/relay.js"
import type { Holders } from "../domain/scope.js"
import { mayHaveMore, pageBytes } from "../transcript/scan.js"
import { Audience, concerns } from "./audience.js"
import { backlog } from "./backlog.js"
import { type Cursor, formatCursor, parseCursor } from "./cursor.js"
import { Followers } from "./followers.js"
import { CommitHeaders } from "./commit-headers.js"
import { everySecond, keepGoing } from "./keep-going.js"
import { Mirror } from "./mirror.js"
import { makeReplayer } from "./replay.js"
import { type EventOptions, Subscriber, type Watch } from "./subscriber.js"

const batchSize = 256
/** Beyond this many commits, fetching the state again is cheaper than hearing its history. */
const longestReplay = 50_000

/** Whoever holds sessions in memory. */
export interface FeedSource {
  /** Called for each commit that was found in the journal instead of being handed over by its writer. */
  readonly found: (commit: Pick<StoredCommit, "sessionID" | "seq"> & Partial<Pick<StoredCommit, "events">>) => void
  /** The replies that are streaming now, as far as they have come: all of them, or one session's. */
  readonly streaming: (sessionID?: string) => ReadonlyArray<Streaming>
}

const make = Effect.gen(function* () {
  const sources: Array<FeedSource> = []
  const journal = yield* Journal
  const limits = yield* Limits
  const relay = yield* Relay
  const mirror = new Mirror()
  const audience = new Audience()
  const followers = new Followers()
  const headers = new CommitHeaders((header) => audience.watches(header))
  const catchingUp = Semaphore.makeUnsafe(1)
  let published = yield* journal.position
  let liveEvents = 0
  let failed = false

  const broadcast = (subscribers: ReadonlyArray<Subscriber>, events: ReadonlyArray<Event>): void => {
    const size = sizeOf(events)
    for (const subscriber of subscribers) subscriber.offer(events, size)
  }

  const stream = (streaming: Streaming): void => {
    const subscribers = audience.of(streaming)
    if (subscribers.length > 0) broadcast(subscribers, liveOnly(streaming))
  }

  const liveOnly = ({ seq, news }: Streaming): ReadonlyArray<Event> =>
    news.map((item) => ({ id: `evt_live_${++liveEvents}`, ...item, seq }))

  /** For a user who has lost a session, it is as if it were deleted. */
  const sendAway = (commit: StoredCommit, { tenant }: Holders): void => {
    const { sessionID, position, seq, at } = commit
    const sharedWith = commit.events.flatMap((event) => (event._tag === "Updated" && event.unshared) || [])
    if (sharedWith.length === 0) return
    const info = { ...emptyState(sessionID).info, title: "", tenant, time: { created: at, updated: at }, seq }
    const cursor = formatCursor(journal.id, { position })
    for (const subscriber of audience.of({ sessionID, tenant, sharedWith })) {
      if (subscriber.watch.user === undefined) continue
      broadcast(
        [subscriber],
        [{ id: `evt_live_${++liveEvents}`, type: "session.deleted", properties: { sessionID, info }, cursor, seq }],
      )
      subscriber.end()
    }
  }

  const announce = (commit: StoredCommit, holders: Holders, project: () => ReadonlyArray<Event>): void => {
    const { sessionID, seq, position } = commit
    published = position
    headers.passed(position)
    followers.tell(commit)
    if (holders.tenant !== undefined) sendAway(commit, holders)
    const subscribers = audience.of({ ...holders, sessionID })
    const events = subscribers.length > 0 ? project() : []
    const news = relay === noRelay ? [] : mirror.settle(commit, events)
    if (subscribers.length > 0) broadcast(subscribers, [...liveOnly({ sessionID, seq: seq - 1, news }), ...events])
  }

  /** Passes the commits that nobody here watches without reading them. Gives whether `target` still lies ahead. */
  const skipTowards = (target: number): boolean => {
    while (published < target) {
      const header = headers.unwatchedAt(published + 1)
      if (!header) return true
      published = header.position
      followers.tell(header)
      mirror.end(header.sessionID, header.seq)
      if (!header.own) for (const source of sources) source.found(header)
    }
    return false
  }

  const readTo = Effect.fnUntraced(function* (target: number) {
    for (let more = true; more && skipTowards(target);) {
      const limit = headers.toRead(published, Math.min(batchSize, target - published))
      const commits = yield* journal.since(published, limit, pageBytes)
      const replay = makeReplayer(journal, (source) => audience.of(source).length > 0)
      for (const commit of commits) {
        const replayed = audience.mayWatch(commit.sessionID) ? yield* replay(commit) : undefined
        // Its writer may have published it in the meantime.
        if (commit.position <= published) continue
        announce(commit, replayed?.holders ?? {}, () => replayed?.events ?? [])
        for (const source of sources) source.found(commit)
      }
      more = mayHaveMore(commits, limit)
    }
    if (target === Infinity) failed = false
  })

  /** Subscribers cannot be given later events with a gap before them, so they are sent away to resume. */
  const cutOff = (error: StorageUnavailable) =>
    Effect.sync(() => {
      failed = true
      audience.all().forEach((subscriber) => subscriber.cut(error))
    })

  /** One read serves all who wait for a position that it passes. */
  const reach = (position: number): Effect.Effect<void> =>
    catchingUp.withPermit(readTo(position)).pipe(Effect.catch(cutOff))
  const catchUp = reach(Infinity)
  /** For a position that was learnt of in another way, which may have been quicker than the headers. */
  const reachUnannounced = (position: number): Effect.Effect<void> =>
    journal.headlines ? Effect.andThen(headers.arriveUpTo(position), reach(position)) : reach(position)

  const streamingHere = (watch: Watch): ReadonlyArray<Streaming> =>
    sources.flatMap((source) => source.streaming(watch.sessionID)).filter((source) => concerns(watch, source))

  const sendOn = (streaming: Streaming): void => relay.send({ ...streaming, position: published })

  const listen = (subscriber: Subscriber, after: string | undefined) => {
    const live = Stream.fromPull(Effect.succeed(subscriber.take))
    const connected = (cursor: Cursor, properties: { resync?: true; replayUntil?: number }): Stream.Stream<Event> =>
      Stream.succeed({
        id: `evt_live_${++liveEvents}`,
        type: "server.connected",
        properties,
        cursor: formatCursor(journal.id, cursor),
      })
    const from = after === undefined ? undefined : parseCursor(journal.id, after)
    if (!from || from.position > published || published - from.position > longestReplay) {
      return Stream.concat(connected({ position: published }, after === undefined ? {} : { resync: true }), live)
    }
    // Deltas are not stored, so what was missed of them is made up for by the text so far.
    const { watch } = subscriber
    const streaming = [...streamingHere(watch), ...mirror.streaming().filter((source) => concerns(watch, source))]
    const behind = from.position < published || from.index !== undefined
    return connected(from, behind ? { replayUntil: published } : {}).pipe(
      Stream.concat(backlog(journal, from, published, subscriber)),
      Stream.concat(Stream.fromArray(streaming.flatMap(liveOnly))),
      Stream.concat(live),
    )
  }

  /** A delta follows the commit that began its step, here as at its sender. */
  const hearRelayed = Effect.fnUntraced(function* (relayed: Relayed) {
    if (relayed.position > published) yield* reachUnannounced(relayed.position)
    if (relayed.position > published) return
    const news = mirror.hear(relayed)
    if (news.length > 0) stream({ ...relayed, news })
  })

  yield* keepGoing("The relay of streamed text", Stream.runForEach(relay.incoming, hearRelayed))
  yield* keepGoing(
    "The relay of text so far",
    Stream.runForEach(relay.newlyWanted ?? Stream.empty, (watch) =>
      Effect.sync(() => streamingHere(watch).forEach(sendOn)),
    ),
  )
  yield* keepGoing(
    "The watch on the journal",
    journal.headlines
      ? Stream.runForEachArray(journal.headlines, (news) => reach(headers.hear(news, published)))
      : Stream.runForEachArray(journal.changes, () => catchUp),
  )
  // News of another process's commit is lost if storage fails just then, and a caller may be waiting for it.
  yield* everySecond(
    "The feed's catching up",
    Effect.suspend(() => (failed ? catchUp : Effect.void)),
  )

  return {
    attach: (source: FeedSource): void => void sources.push(source),

    /** Returns once the commit's events are with the subscribers, so that deltas sent afterwards follow them. */
    publish: (commit: StoredCommit, holders: Holders, events: () => ReadonlyArray<Event>): Effect.Effect<void> => {
      const tell = () => {
        if (commit.position === published + 1) announce(commit, holders, events)
      }
      if (skipTowards(commit.position - 1)) return Effect.map(reachUnannounced(commit.position - 1), tell)
      tell()
      return Effect.void
    },

    catchUp,

    follow: (sessionID: string) => followers.add(sessionID),

    /** What another engine has streamed of a session's reply so far. */
    relayedParts: (sessionID: string) => mirror.partsOf(sessionID),

    stream: (streaming: Streaming): void => {
      sendOn(streaming)
      stream(streaming)
    },

    subscribe: Effect.fnUntraced(function* ({ after, ...watch }: EventOptions = {}) {
      yield* catchingUp.withPermit(readTo(Infinity))
      const subscriber = new Subscriber(watch, limits.subscriberBytes)
      const { events } = yield* Effect.acquireRelease(
        Effect.sync(() => ({
          leavings: [audience.join(subscriber), relay.want?.(watch)],
          events: listen(subscriber, after),
        })),
        ({ leavings }) => Effect.sync(() => leavings.forEach((leave) => leave?.())),
      )
      return events
    }),
  }
})

export class EventFeed extends Context.Service<EventFeed, Effect.Success<typeof make>>()("keelson/EventFeed") {
  static readonly layer: Layer.Layer<EventFeed, StorageUnavailable, Journal> = Layer.effect(EventFeed, make)
}
