/**
 * One event stream for all the windows of an origin, since a browser opens only six connections to a host.
 * The window that holds the lock follows the server and reports what it hears. The others mirror its reports.
 */
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Queue from "effect/Queue"
import type { Event } from "keelson/protocol"
import type { ApiClient } from "./api.js"
import { backoff } from "./backoff.js"
import { follow, type Follower, type Place } from "./connection.js"
import type { Connection } from "./state.js"
import { holding, openChannel, Windows } from "./windows.js"

interface Report {
  readonly connection: Connection
  /** The cursor that `heard` follows. A window that stands elsewhere has missed something. */
  readonly after: string | undefined
  readonly heard: ReadonlyArray<readonly [event: Event, replayed: boolean]>
}

type Message = Report | "anyone there?"

/** After this much silence the leader is asked, and after as much again it counts as frozen. */
const patience = "3 seconds"

const lead = Effect.fnUntraced(function* (api: ApiClient, follower: Follower, place: Place, name: string) {
  let connection: Connection = { type: "connecting" }
  let after = place.cursor
  const unreported: Array<Report["heard"][number]> = []
  const report = (): void => {
    const heard = unreported.splice(0)
    post({ connection, after, heard })
    after = heard.findLast(([{ cursor }]) => cursor !== undefined)?.[0].cursor ?? after
  }
  const flush = () => unreported.length > 0 && report()
  // A hidden window's timers are slowed and its messages are not, so it answers instead of beating.
  const post = yield* openChannel<Message>(name, (message) => message === "anyone there?" && report())

  const changed = (next: Connection): void => {
    flush()
    connection = next
    after = place.cursor
    report()
    follower.changed(next)
  }
  const heard = (event: Event, replayed: boolean): void => {
    if (unreported.push([event, replayed]) === 1) queueMicrotask(flush)
    follower.heard(event, replayed)
  }
  changed(connection)
  return yield* follow(api, { ...follower, changed, heard }, place)
}, Effect.scoped)

/** Ends when this window should take the lead by force. */
const mirror = Effect.fnUntraced(function* (follower: Follower, place: Place, name: string, justOpened: boolean) {
  const reports = yield* Queue.unbounded<Report>()
  const post = yield* openChannel<Message>(name, (message) => {
    if (message !== "anyone there?") Queue.offerUnsafe(reports, message)
  })
  const next = Effect.timeoutOption(Queue.take(reports), patience)
  const ask = Effect.suspend(() => (post("anyone there?"), next))
  let live = false
  let attempt = 0

  const apply = Effect.fnUntraced(function* ({ connection, after, heard }: Report) {
    if (connection.type === "live" && after !== place.cursor) {
      if (live) follower.changed({ type: "connecting" })
      live = false
      place.cursor = undefined
      yield* follower.resync
      place.cursor = after
      attempt = 0
    } else if (connection.type === "live" && !live) follower.resumed()
    if (!live || connection.type !== "live") follower.changed(connection)
    live = connection.type === "live"
    for (const [event, replayed] of heard) {
      place.cursor = event.cursor ?? place.cursor
      follower.heard(event, replayed)
    }
  })

  const recover = Effect.fnUntraced(function* (reason: string) {
    live = false
    place.cursor = undefined
    const wait = yield* backoff(++attempt)
    follower.changed({ type: "reconnecting", attempt, next: (yield* Clock.currentTimeMillis) + wait, reason })
    yield* Effect.sleep(wait)
    yield* Queue.clear(reports)
    post("anyone there?")
  })

  let report = yield* ask
  // A page that has just loaded, or signed in, may reach a server that the leader is backing off from.
  if (justOpened && Option.exists(report, ({ connection }) => connection.type === "reconnecting")) return
  while (Option.isSome(report)) {
    yield* apply(report.value).pipe(
      Effect.catch(({ message }) => recover(message)),
      Effect.catchDefect((defect) => Effect.andThen(Effect.logError(defect), recover(String(defect)))),
    )
    report = yield* next
    if (Option.isNone(report)) report = yield* ask
  }
}, Effect.scoped)

/** Follows the server together with every window that gives the same name, or alone where windows cannot agree. */
export const followTogether = Effect.fnUntraced(function* (
  api: ApiClient,
  follower: Follower,
  place: Place,
  sharedName: string,
): Effect.fn.Return<void> {
  const { locks, channel } = yield* Windows
  if (!locks || !channel) return yield* follow(api, follower, place)
  const name = `keelson.events.${sharedName}`
  for (let justOpened = true; ; justOpened = false) {
    const ended = yield* Effect.scoped(
      Effect.gen(function* () {
        const { lost } = yield* Effect.raceFirst(
          holding(locks, name),
          Effect.andThen(mirror(follower, place, name, justOpened), holding(locks, name, { steal: true })),
        )
        return yield* Effect.raceFirst(lost, lead(api, follower, place, name))
      }),
    )
    if (ended === "forbidden") return yield* follow(api, follower, place)
    follower.changed({ type: "connecting" })
  }
})
