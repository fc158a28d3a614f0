/** Names that a host chose, in the form that every SQL journal indexes. Neither database holds all of Unicode as it is. */
import { hash } from "node:crypto"
import type { StoredUsage, Append } from "keelson/engine"
import type { SessionInfo } from "keelson/protocol"
import { dayOf } from "#internal/engine"
import { fromKey, toKey } from "./sql-text.js"

/** As JSON, which escapes what cannot be stored, and gives the sessions without a tenant a key of their own. */
export const tenantKey = (tenant: string | null | undefined): string => JSON.stringify(tenant ?? null)

/** An entry of a PostgreSQL index holds at most 2,704 bytes. */
const longestKeyBytes = 2048

/** A name that is too long is stored as its digest, behind a mark that `toKey` never makes. */
export const inputKey = (name: string): string => {
  const key = toKey(name)
  return Buffer.byteLength(key) > longestKeyBytes ? `\u0001#${hash("sha256", key)}` : key
}

/** Short enough to share an index entry with a tenant and a model. */
export const userKey = (user: string | undefined): string => {
  const key = JSON.stringify(user ?? null)
  return Buffer.byteLength(key) > 800 ? `#${hash("sha256", key)}` : key
}

export const memberKey = (tenant: string | undefined, user: string): string => tenantKey(tenant) + userKey(user)

/** The users who have a session, as a JSON list of their keys. */
export const membersOf = ({ tenant, user, sharedWith = [] }: SessionInfo): string | null => {
  const users = user === undefined ? sharedWith : [user, ...sharedWith]
  return users.length === 0 ? null : JSON.stringify(Array.from(new Set(users), (name) => memberKey(tenant, name)))
}

/** Within a tenant, the row of usage for what was spent before days, users and models were kept. */
export const undated = { username: userKey(undefined), day: 0, model: "" }

export const usageRowOf = (at: number, { user, model = "" }: Append["spentBy"] = {}): typeof undated => ({
  username: userKey(user),
  day: dayOf(at),
  model: toKey(model.slice(0, 100)),
})

export type UsageRow = typeof undated & { readonly tokens: number; readonly cost: number }

/** A name that was too long to store comes back as its digest. */
export const fromUsageRow = ({ username, day, model, tokens, cost }: UsageRow): StoredUsage => ({
  user: username.startsWith("#") ? username : (JSON.parse(username) ?? undefined),
  day: day === 0 && model === "" ? undefined : day,
  model: fromKey(model) || undefined,
  tokens,
  cost,
})

/** The bits of the column `stalled`. */
export const stalls = { failed: 1, held: 2 }

export const stallsOf = (failed: unknown, held: boolean | undefined): number =>
  (failed ? stalls.failed : 0) | (held ? stalls.held : 0)
