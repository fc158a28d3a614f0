/** Finds a session's open requests without loading one that waits for nobody. */
import * as Effect from "effect/Effect"
import type { Head } from "../ports/journal.js"
import type { Services } from "../runtime/services.js"

/** Gives undefined unless the session waits for a person, and can still be read. */
export const stateIfWaiting = ({ registry }: Services, { info, status }: Head) =>
  status.type === "busy" && status.waiting
    ? Effect.catchTag(registry.state(info.id), ["SessionNotFound", "SessionDamaged"], () => Effect.undefined)
    : Effect.undefined
