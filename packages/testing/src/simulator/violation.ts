/** What must always hold, by name. */

export type Invariant =
  | "accepted-is-stored"
  | "settles-once"
  | "one-owner"
  | "one-result"
  | "unsafe-at-most-once"
  | "effects-stay-in-view"
  | "nothing-retired"
  | "newest-last"
  | "retries-only-what-can-recover"
  | "read-before-write"
  | "judged-once"
  | "reports-once"
  | "one-ending"
  | "reply-stands-in"
  | "retry-resumes"
  | "tenants-apart"
  | "unshared-is-out"
  | "unapproved-never-runs"
  | "approved-runs-once"
  | "outcome-once"
  | "once-at-most-once"
  | "finished-stays-finished"
  | "undone-in-order"
  | "signal-once"
  | "race-keeps-winner"
  | "fires-once"
  | "recurs-on-time"
  | "notices-arrive"
  | "replay-equals-live"
  | "snapshot-equals-replay"
  | "copy-is-whole"
  | "no-defect"
  | "nothing-left"
  | "everything-settles"
  | "tools-succeed"

export interface Violation {
  /** One of the simulator's own, or the name of one of the host's. */
  readonly invariant: Invariant | (string & {})
  readonly detail: string
}

/** Records a violation unless `holds`. It never throws, because it is called from inside the engine's own fibers. */
export type Check = (holds: unknown, invariant: Invariant, detail: string) => void
