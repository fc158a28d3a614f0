/** Fits a journal that has no `usageRows` to the engine, by answering in memory the queries that it does not know. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { InvalidInput, StorageUnavailable, type Usage } from "keelson/protocol"
import type { Head } from "../domain/commit.js"
import { matchesQuery, newestFirst } from "./head-query.js"
import { HostHooks } from "./host-hooks.js"
import { type HeadQuery, Journal } from "./journal.js"

const needsUsage = (feature: string) =>
  `${feature} needs a journal that has \`usage\`, as the memory, SQLite and PostgreSQL journals do.`

const needsRows = "A user's usage needs a journal that has `usageRows`."

/** Totals cannot be rebuilt from commits, because they must still count the sessions that were removed. */
export const readUsage = (
  journal: Journal["Service"],
  tenant: string | null | undefined,
  user?: string,
): Effect.Effect<Usage, InvalidInput | StorageUnavailable> =>
  journal.usage?.(tenant, user) ?? new InvalidInput({ message: needsUsage("usage") })

/** Such a journal may confuse names that hold NUL or half a surrogate pair, so those are escaped. */
const storable = (name: string) => (name.includes("\0") || !name.isWellFormed() ? JSON.stringify(name) : name)

/** Gives the heads that have a timer. It is asked every second, so it reads only the heads that have changed. */
const timedHeads = (journal: Journal["Service"]) => {
  let known: { readonly position: number; readonly heads: ReadonlyArray<Head> } | undefined
  const pageSize = 256

  const refresh = Effect.fnUntraced(function* (position: number) {
    const commits = known ? yield* journal.since(known.position, pageSize) : []
    if (!known || commits.length === pageSize) return yield* journal.list({})
    const changed = new Set(commits.filter((commit) => commit.position <= position).map(({ sessionID }) => sessionID))
    const others = known.heads.filter(({ info }) => !changed.has(info.id))
    const fresh = yield* Effect.forEach(changed, (id) =>
      Effect.catchTag(journal.head(id), "SessionDamaged", () => Effect.undefined),
    )
    return [...others, ...fresh.filter((head) => head !== undefined)]
  })

  return Effect.gen(function* () {
    const position = yield* journal.position
    if (known?.position === position) return known.heads
    const heads = (yield* refresh(position)).filter(({ wakeAt }) => wakeAt !== undefined).toSorted(newestFirst)
    known = { position, heads }
    return heads
  })
}

const adapt = (journal: Journal["Service"]): Journal["Service"] => {
  const timed = timedHeads(journal)

  const usage = journal.usage?.bind(journal)
  const named = usage ? (name: string) => name : storable

  const list = (query: HeadQuery) => {
    const { user, state, updatedBefore, limit, ...older } = query
    const { tenant, awake, asking, dueBy, ...oldest } = older
    // One that has `usage` knows of tenants and timers. It would ignore a user, and so show or erase their colleagues.
    const unknown = [user, state, updatedBefore, ...(usage ? [] : [tenant, awake, asking, dueBy])]
    if (unknown.every((filter) => filter === undefined)) return journal.list(query)
    const understood = usage ? older : { ...oldest, active: query.active ?? awake ?? asking }
    return Effect.map(usage || dueBy === undefined ? journal.list(understood) : timed, (heads) =>
      heads.filter((head) => matchesQuery(head, query)).slice(0, limit),
    )
  }

  // Each member is named, because spreading would lose the methods of a journal that is a class.
  return {
    id: journal.id,
    append: (append) => journal.append({ ...append, inputs: append.inputs.map(named) }),
    remove: (tombstone) => journal.remove(tombstone),
    read: (sessionID, range) => journal.read(sessionID, range),
    since: (position, limit, bytes) => journal.since(position, limit, bytes),
    position: journal.position,
    head: (sessionID) => journal.head(sessionID),
    list,
    children: (parentID) => journal.children(parentID),
    findInput: (name) => journal.findInput(named(name)),
    idsOf: journal.idsOf?.bind(journal),
    erasing: journal.erasing?.bind(journal),
    usage:
      usage &&
      ((tenant, user) => (user === undefined ? usage(tenant) : new StorageUnavailable({ message: needsRows }))),
    snapshots: journal.snapshots,
    writable: journal.writable,
    changes: journal.changes,
    headlines: journal.headlines,
  }
}

/** The host's journal, as one that honours every query. */
export const layerAdaptedJournal: Layer.Layer<Journal, StorageUnavailable, Journal> = Layer.effect(
  Journal,
  Effect.gen(function* () {
    const journal = yield* Journal
    if (journal.usageRows) return journal
    if (!journal.usage && (yield* HostHooks).budget)
      return yield* new StorageUnavailable({ message: needsUsage("budget") })
    return adapt(journal)
  }),
)
