/** Checks who has one session, and that nothing waits to run there for a user who has lost it. */
import type { Commit } from "keelson/engine"
import type { Check } from "./violation.js"

export class Shares {
  sharedWith: ReadonlyArray<string> = []
  /** How often that has changed. */
  changes = 0
  /** How many calls of `share` have not succeeded. Such a call may have reached only some of the subagents. */
  unfinished = 0
  /** Its owner, and everyone with whom it has ever been shared. */
  readonly everHad = new Set<string>()
  private owner: string | undefined
  /** The user of each queued, scheduled or recurring input. */
  private readonly waiting = new Map<string, string | undefined>()
  private readonly check: Check

  constructor(check: Check) {
    this.check = check
  }

  /** The host, which is no user, has every session. */
  has(user: string | undefined): boolean {
    return user === undefined || user === this.owner || this.sharedWith.includes(user)
  }

  record({ events }: Commit): void {
    const { check, waiting } = this
    const before = this.changes
    for (const event of events) {
      if (event._tag === "Created") this.owner = event.user
      if ((event._tag === "Created" || event._tag === "Updated") && event.sharedWith) {
        this.sharedWith = event.sharedWith
        this.changes++
      }
      if (event._tag === "InputAccepted" && event.outcome === "Queued") waiting.set(event.input.id, event.input.user)
      if (event._tag === "InputDelivered") waiting.delete(event.input.id)
      if (event._tag === "InputSettled") {
        const isKept = this.changes > before && this.has(waiting.get(event.id))
        check(!isKept, "unshared-is-out", `${event.id} was withdrawn with another user's share`)
        waiting.delete(event.id)
      }
    }
    for (const user of [this.owner, ...this.sharedWith]) if (user !== undefined) this.everHad.add(user)
    for (const [id, user] of waiting)
      check(this.has(user), "unshared-is-out", `${id} waits to run for ${user}, who does not have the session`)
  }
}
