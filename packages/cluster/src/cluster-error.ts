/** Why a node could not join its cluster. */
import * as Data from "effect/Data"

export class ClusterError extends Data.TaggedError("ClusterError")<{ readonly message: string }> {}

export const reasonOf = (error: unknown): string =>
  error instanceof Error ? (error.cause === undefined ? error.message : reasonOf(error.cause)) : String(error)
