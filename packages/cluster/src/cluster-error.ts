/** Why a node could not join its cluster. */
import * as Data from "effect/Data"

export class ClusterError extends Data.TaggedError("ClusterError")<{ readonly message: string }> {}
