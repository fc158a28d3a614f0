/** Which sessions exist for a caller. */
import * as Context from "effect/Context"
import type { SessionInfo } from "keelson/protocol"

/** It is also the part of a query, or of a new session's options, that confines it. A user narrows a tenant. */
export interface Scope {
  readonly tenant?: string | undefined
  readonly user?: string | undefined
}

/** Whose a session is, and who else has it. */
export type Holders = Pick<SessionInfo, "tenant" | "user" | "sharedWith">

export const holdersOf = ({ tenant, user, sharedWith }: Holders): Holders => ({ tenant, user, sharedWith })

/** The host's own scope. */
export const everyone: Scope = {}

/** The scope of the handle that sends a prompt. It is checked as the prompt is stored, since a share may end meanwhile. */
export const Sender = Context.Reference<Scope>("keelson/Sender", { defaultValue: () => everyone })

export const isWithin = ({ tenant, user }: Scope, info: Holders): boolean =>
  user === undefined
    ? tenant === undefined || info.tenant === tenant
    : info.tenant === tenant && (info.user === user || info.sharedWith?.includes(user) === true)

export const sameOwner = (a: Scope, b: Scope): boolean => a.tenant === b.tenant && a.user === b.user

/** The field in which a caller in `scope` has named something outside it, if any. */
export const namesAnother = (scope: Scope, named: Scope | undefined): keyof Scope | undefined =>
  (["tenant", "user"] as const).find(
    (field) => scope[field] !== undefined && (named?.[field] ?? scope[field]) !== scope[field],
  )
