/** Which owners of runs are alive, as read from the cluster's own list of runners. */
import * as Clock from "effect/Clock"
import * as Runner from "effect/cluster/Runner"
import type { RunnerStorage } from "effect/cluster/RunnerStorage"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Latch from "effect/Latch"
import { awaitAtMost } from "./closing.js"

/** The list is read twice a second. A longer silence means that the database, or this node, was away. */
const longestSilenceMs = 2500
/** After an outage every lease has lapsed, and nodes get this long to renew theirs. */
const graceMs = 6000

/** A runner's record has no field for its owner's name, so the name is stored as a group that Sharding never sees. */
const ownerMark = "owner:"
const isMark = (group: string): boolean => group.startsWith(ownerMark)

const withGroups = ({ address, weight }: Runner.Runner, groups: ReadonlyArray<string>) =>
  Runner.make({ address, weight, groups })

export class Roster extends Context.Service<
  Roster,
  {
    /** The storage for Sharding to use. Its reads keep the roster current. */
    readonly storage: RunnerStorage["Service"]
    /** Waits until other nodes can see this one. */
    readonly joined: Effect.Effect<void>
    /** Whether the list was read a moment ago. */
    inTouch(): boolean
    /** Whether the owner was on the list when it was last read. */
    isListed(owner: string): boolean
    listed(): ReadonlyArray<string>
    /** When the owner was last on the list, if this node ever saw it there. */
    lastSeen(owner: string): number | undefined
    /** False when in doubt, because a live run must never be taken. */
    isAbsent(owner: string): Effect.Effect<boolean>
  }
>()("keelson/cluster/Roster") {}

export const makeRoster = Effect.fnUntraced(function* (storage: RunnerStorage["Service"], self: string) {
  const clock = yield* Clock.Clock
  const joined = yield* Latch.make(false)
  const lastSeen = new Map<string, number>()
  let listed: ReadonlySet<string> = new Set()
  /** The date may be set back, and elapsed time stops while a machine sleeps, so a silence is measured by both. */
  let contact: { readonly since: number; readonly latest: number; readonly date: number } | undefined

  const elapsed = () => Number(clock.monotonicTimeNanosUnsafe()) / 1e6
  const unbroken = () =>
    contact && Math.max(clock.currentTimeMillisUnsafe() - contact.date, elapsed() - contact.latest) <= longestSilenceMs
      ? contact
      : undefined

  const record = (groups: ReadonlyArray<string>): void => {
    const now = clock.currentTimeMillisUnsafe()
    contact = { since: unbroken()?.since ?? elapsed(), latest: elapsed(), date: now }
    listed = new Set(groups.filter(isMark).map((mark) => mark.slice(ownerMark.length)))
    for (const owner of listed) lastSeen.set(owner, now)
    if (listed.has(self)) joined.openUnsafe()
  }

  const read = storage.getRunners.pipe(
    Effect.tap((runners) => Effect.sync(() => record(runners.flatMap(([runner]) => runner.groups)))),
    Effect.tapError(() => Effect.sync(() => (contact = undefined))),
  )

  const seemsAbsent = (owner: string): boolean => {
    const steady = unbroken()
    return steady !== undefined && steady.latest - steady.since >= graceMs && listed.has(self) && !listed.has(owner)
  }

  const unmarked = (runner: Runner.Runner) =>
    withGroups(
      runner,
      runner.groups.filter((group) => !isMark(group)),
    )

  return Roster.of({
    storage: {
      ...storage,
      register: (runner, healthy) =>
        storage.register(withGroups(runner, [...runner.groups, ownerMark + self]), healthy),
      // A shutdown waits for this before anything else, and for a silent database it would wait for ever.
      unregister: (address) => awaitAtMost("1 second", Effect.ignore(storage.unregister(address))),
      getRunners: Effect.map(read, (runners) => runners.map(([runner, healthy]) => [unmarked(runner), healthy])),
    },
    joined: joined.await,
    inTouch: () => unbroken() !== undefined,
    isListed: (owner) => listed.has(owner),
    listed: () => [...listed],
    lastSeen: (owner) => lastSeen.get(owner),
    // The list is read again, since the owner may have joined after the last read.
    isAbsent: (owner) =>
      Effect.suspend(() =>
        seemsAbsent(owner)
          ? read.pipe(
              Effect.timeout(longestSilenceMs),
              Effect.match({ onFailure: () => false, onSuccess: () => seemsAbsent(owner) }),
            )
          : Effect.succeed(false),
      ),
  })
})
