/** Finds a session's open requests without loading one that waits for nobody. */
import * as Effect from "effect/Effect"
import type { Head } from "../domain/commit.js"
import { SessionStore } from "../store/session-store.js"

/** Gives undefined unless the session waits for a person, and can still be read. */
export const stateIfWaiting = (store: SessionStore["Service"], { info, status }: Head) =>
  status.type === "busy" && status.waiting
    ? Effect.catchTag(store.read(info.id), ["SessionNotFound", "SessionDamaged"], () => Effect.undefined)
    : Effect.undefined
