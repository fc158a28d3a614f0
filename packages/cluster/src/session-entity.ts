/** A session as an entity: a prompt sent to it is accepted by the node that holds its shard, so a new run starts there. */
import { createHmac, timingSafeEqual } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Entity from "effect/cluster/Entity"
import { Sharding } from "effect/cluster/Sharding"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Rpc from "effect/rpc/Rpc"
import * as Schema from "effect/Schema"
import type { SessionsService } from "keelson/engine"
import { Outcome, Prompt } from "keelson/protocol"

/** Gives undefined when the entity refused or did not answer in time. It may have stored the prompt all the same. */
export type Forward = (sessionID: string, prompt: Prompt) => Effect.Effect<Outcome | undefined>

const patienceMs = 1500
/** In characters. A larger prompt would hold up the others on its connection. */
const largestForwarded = 2 ** 21

const SessionEntity = Entity.make("Session", [
  Rpc.make("Prompt", {
    payload: { json: Schema.String, signature: Schema.String },
    success: Outcome,
    error: Schema.Literals(["refused", "unsigned"]),
  }),
])

/** A node that wakes must not take a prompt whose sender has given up, and may have told its client "no". */
const Envelope = Schema.fromJsonString(Schema.Struct({ prompt: Prompt, expires: Schema.Finite }))

const acceptInTime = Effect.fnUntraced(function* (local: SessionsService, sessionID: string, json: string) {
  const { prompt, expires } = yield* Schema.decodeEffect(Envelope)(json)
  if ((yield* Clock.currentTimeMillis) > expires) return yield* Effect.fail("late")
  return yield* local.promptAsync(sessionID, prompt)
})

/** The secret never travels. A replayed message does nothing, since its prompt's id is already used. */
const sign = (secret: string, sessionID: string, json: string): string =>
  createHmac("sha256", secret).update(JSON.stringify(sessionID)).update(json).digest("hex")

const isSame = (a: Buffer, b: Buffer): boolean => a.length === b.length && timingSafeEqual(a, b)

const handlers = (local: SessionsService, secret: string) =>
  SessionEntity.of({
    Prompt: ({ address: { entityId }, payload: { json, signature } }) =>
      isSame(Buffer.from(signature), Buffer.from(sign(secret, entityId, json)))
        ? acceptInTime(local, entityId, json).pipe(
            Effect.mapError(() => "refused" as const),
            // A redirect that was stored must also stop the session's subagents, even if the sender has given up.
            Effect.uninterruptible,
          )
        : Effect.fail("unsigned" as const),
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
    const json = JSON.stringify({ prompt, expires: (yield* Clock.currentTimeMillis) + patienceMs })
    if (json.length > largestForwarded) return undefined
    return yield* clientFor(sessionID)
      .Prompt({ json, signature: sign(secret, sessionID, json) })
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
