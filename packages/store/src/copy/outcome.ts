/** What a copy to PostgreSQL is asked, and what it gives. */
import * as Data from "effect/Data"

export interface CopyOptions {
  /** The SQLite file. It is only read. */
  readonly path: string
  /** A PostgreSQL database that has no sessions yet. */
  readonly url: string
}

/** How many of each were copied and read back. */
export interface Copied {
  readonly sessions: number
  readonly commits: number
  readonly inputs: number
}

export class CopyFailed extends Data.TaggedError("CopyFailed")<{ readonly message: string }> {}
