/**
 * The `Sessions` of a node. Prompts go to their session's entity, which spreads runs over the nodes. All else, and a
 * prompt that the entity does not take, uses this node's engine: the journal is the fence, so any node may commit.
 */
import { randomBytes } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import * as Schema from "effect/Schema"
import type { SessionsService } from "keelson/engine"
import { type Outcome, Prompt } from "keelson/protocol"
import type { Forward } from "./session-entity.js"

export interface Routes {
  readonly local: SessionsService
  readonly forward: Forward
  readonly isRemote: (sessionID: string) => boolean
}

/** In the engine's form, time first, because some clients sort messages by id. */
const newMessageID = Effect.map(Clock.currentTimeMillis, (now) => {
  const time = ((Math.floor(now) % 2 ** 36) * 4096).toString(16).padStart(12, "0")
  return `msg_${time}${randomBytes(7).toString("hex")}`
})

const isPrompt = Schema.is(Prompt)

const original = (outcome: Outcome): Outcome => (outcome._tag === "Duplicate" ? outcome.first : outcome)

export const routeSessions = ({ local, forward, isRemote }: Routes): SessionsService => {
  const isKnown = (sessionID: string, messageID: string) =>
    Effect.catchTag(Effect.as(local.input(sessionID, messageID), true), "NotFound", () => Effect.succeed(false))

  /** The prompt has its id before it leaves, so that sending it twice stores it once. */
  const place = Effect.fnUntraced(function* (sessionID: string, prompt: Prompt) {
    const given = prompt.messageID
    if (given !== undefined && (yield* isKnown(sessionID, given))) return yield* local.promptAsync(sessionID, prompt)
    const named = { ...prompt, messageID: given ?? (yield* newMessageID) }
    const answer = yield* forward(sessionID, named)
    // The id was new a moment ago, so a duplicate is this node's own first try.
    if (!answer) return original(yield* local.promptAsync(sessionID, named))
    return given === undefined ? original(answer) : answer
  })

  /** A repeat stores nothing, and waits for the turn. The prompt is accepted by then, so an outage only delays it. */
  const placeAndWait = Effect.fnUntraced(function* (sessionID: string, prompt: Prompt) {
    const outcome = yield* place(sessionID, prompt)
    const turn = yield* Effect.retry(local.prompt(sessionID, { ...prompt, messageID: outcome.messageID }), {
      while: ({ _tag }) => _tag === "StorageUnavailable",
      schedule: Schedule.spaced("500 millis"),
    })
    return { ...turn, outcome }
  })

  /** An `output` is a live schema, which cannot be sent. */
  const travels = (sessionID: string, prompt: Prompt): boolean =>
    isRemote(sessionID) && isPrompt(prompt) && !("output" in prompt)

  return {
    ...local,
    promptAsync: (id, prompt) =>
      Effect.suspend(() => (travels(id, prompt) ? place(id, prompt) : local.promptAsync(id, prompt))),
    prompt: (id, prompt) =>
      Effect.suspend(() => (travels(id, prompt) ? placeAndWait(id, prompt) : local.prompt(id, prompt))),
  }
}
