/** Names that a host chose, in the form that every SQL journal indexes. Neither database holds all of Unicode as it is. */
import { hash } from "node:crypto"
import { toKey } from "./sql-text.js"

/** As JSON, which escapes what cannot be stored, and gives the sessions without a tenant a key of their own. */
export const tenantKey = (tenant: string | null | undefined): string => JSON.stringify(tenant ?? null)

/** An entry of a PostgreSQL index holds at most 2,704 bytes. */
const longestKeyBytes = 2048

/** A name that is too long is stored as its digest, behind a mark that `toKey` never makes. */
export const inputKey = (name: string): string => {
  const key = toKey(name)
  return Buffer.byteLength(key) > longestKeyBytes ? `\u0001#${hash("sha256", key)}` : key
}
