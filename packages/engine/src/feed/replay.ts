/** Events of commits that this process does not hold in memory: old ones, and other processes'. */
import * as Effect from "effect/Effect"
import type { Event, SessionInfo, StorageUnavailable } from "keelson/protocol"
import type { StoredCommit } from "../domain/commit.js"
import type { Journal } from "../ports/journal.js"
import { scan } from "../transcript/scan.js"
import { closesStep, foldTranscript, type Transcript } from "../transcript/transcript.js"
import type { Source } from "./audience.js"
import { project } from "./project.js"

interface Followed {
  readonly info: SessionInfo
  readonly transcript: Transcript
  seq: number
}

export interface Replayed {
  readonly tenant?: string | undefined
  readonly events: ReadonlyArray<Event>
}

const nothing: Replayed = { events: [] }

/** Make one for each batch of commits: it remembers the sessions that it has met. */
export const makeReplayer = (journal: Journal["Service"], wanted: (source: Source) => boolean) => {
  const unwanted = new Set<string>()
  const followed = new Map<string, Followed>()

  /** A commit's events depend on nothing earlier than the step that is open when it comes. */
  const follow = Effect.fnUntraced(function* ({ sessionID, seq }: StoredCommit) {
    const head = yield* journal.head(sessionID)
    if (!head || !wanted({ sessionID, tenant: head.info.tenant })) return void unwanted.add(sessionID)
    const earlier = yield* scan(journal, sessionID, { before: seq, newestFirst: true, limit: 2 }, ({ events }) =>
      events.some((event) => event._tag === "StepStarted" || event._tag === "Imported" || closesStep(event)),
    )
    return { info: head.info, transcript: foldTranscript(head.info.directory, earlier.toReversed()), seq: seq - 1 }
  })

  return Effect.fnUntraced(
    function* (commit: StoredCommit) {
      const tombstone = commit.events.find((event) => event._tag === "Deleted")
      if (tombstone) return { tenant: tombstone.info.tenant, events: project(journal.id, commit, [], tombstone.info) }
      if (unwanted.has(commit.sessionID)) return nothing
      const known = followed.get(commit.sessionID)
      const session = known?.seq === commit.seq - 1 ? known : yield* follow(commit)
      if (!session) return nothing
      session.seq = commit.seq
      followed.set(commit.sessionID, session)
      return {
        tenant: session.info.tenant,
        events: project(journal.id, commit, session.transcript.apply(commit), session.info),
      }
    },
    // One damaged session must not silence the others.
    Effect.catchTag("SessionDamaged", () => Effect.succeed(nothing)),
  ) satisfies (commit: StoredCommit) => Effect.Effect<Replayed, StorageUnavailable>
}
