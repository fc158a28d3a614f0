/** A session as an entity: a prompt sent to it is accepted by the node that holds its shard, so a new run starts there. */
import * as Entity from "effect/cluster/Entity"
import { Sharding } from "effect/cluster/Sharding"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Rpc from "effect/rpc/Rpc"
import type { SessionsService } from "keelson/engine"
import { Outcome, type Prompt } from "keelson/protocol"
import { Envelope, open, patienceMs, Refusal, seal } from "./envelope.js"

/** Gives undefined when the entity refused or did not answer in time. It may have stored the prompt all the same. */
export type Forward = (sessionID: string, prompt: Prompt) => Effect.Effect<Outcome | undefined>

/** In characters. A larger prompt would hold up the others on its connection. */
const largestForwarded = 2 ** 21

const SessionEntity = Entity.make("Session", [
  Rpc.make("Prompt", { payload: Envelope, success: Outcome, error: Refusal }),
])

const handlers = (local: SessionsService, secret: string) =>
  SessionEntity.of({
    Prompt: ({ address: { entityId }, payload }) =>
      open(secret, entityId, payload).pipe(
        // The sender then asks its own engine, which gives the refusal in full.
        Effect.flatMap((prompt) => Effect.mapError(local.promptAsync(entityId, prompt), () => "refused" as const)),
        // A redirect that was stored must also stop the session's subagents, even if the sender has given up.
        Effect.uninterruptible,
      ),
  })

/** Serves this node's sessions to the others, and gives the way to reach theirs. */
export const serveSessions = Effect.fnUntraced(function* (local: SessionsService, secret: string) {
  const sharding = yield* Sharding
  yield* sharding.registerEntity(SessionEntity, Effect.succeed(handlers(local, secret)), {
    concurrency: "unbounded",
    disableFatalDefects: true,
  })
  const clientFor = yield* sharding.makeClient(SessionEntity)
  const warnOnce = yield* Effect.cached(Effect.logWarning("Another node has a different cluster secret."))

  const send = Effect.fnUntraced(function* (sessionID: string, prompt: Prompt) {
    const envelope = yield* seal(secret, sessionID, prompt)
    if (envelope.json.length > largestForwarded) return undefined
    return yield* clientFor(sessionID)
      .Prompt(envelope)
      .pipe(Effect.tapError((error) => (error === "unsigned" ? warnOnce : Effect.void)))
  })

  // Cancelling a request sends a message too, which a frozen node would hold up, so nobody waits for that.
  const forward: Forward = (sessionID, prompt) =>
    Effect.acquireUseRelease(
      Effect.forkDetach(send(sessionID, prompt), { uninterruptible: false }),
      (sending) =>
        Fiber.await(sending).pipe(
          Effect.map((exit) => (Exit.isSuccess(exit) ? exit.value : undefined)),
          Effect.timeoutOrElse({ duration: patienceMs, orElse: () => Effect.undefined }),
        ),
      (sending) => Effect.sync(() => sending.interruptUnsafe()),
    )
  return forward
})
