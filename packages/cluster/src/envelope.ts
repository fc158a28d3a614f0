/** A prompt as it travels between nodes: signed, so that the cluster's port is no way in, and good only for a moment. */
import { createHmac, timingSafeEqual } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Prompt } from "keelson/protocol"

export const Envelope = Schema.Struct({ json: Schema.String, signature: Schema.String })
export type Envelope = typeof Envelope.Type

export const Refusal = Schema.Literals(["refused", "unsigned"])

/** How long a sender waits. A node that wakes later must not take the prompt, whose client may have been told "no". */
export const patienceMs = 1500

const decode = Schema.decodeEffect(Schema.fromJsonString(Schema.Struct({ prompt: Prompt, expires: Schema.Finite })))

/** The secret never travels. A replayed message does nothing, since its prompt's id is already used. */
const sign = (secret: string, sessionID: string, json: string): string =>
  createHmac("sha256", secret).update(JSON.stringify(sessionID)).update(json).digest("hex")

const isSame = (a: Buffer, b: Buffer): boolean => a.length === b.length && timingSafeEqual(a, b)

export const seal = (secret: string, sessionID: string, prompt: Prompt): Effect.Effect<Envelope> =>
  Effect.map(Clock.currentTimeMillis, (now) => {
    const json = JSON.stringify({ prompt, expires: now + patienceMs })
    return { json, signature: sign(secret, sessionID, json) }
  })

export const open = Effect.fnUntraced(function* (
  secret: string,
  sessionID: string,
  { json, signature }: Envelope,
): Effect.fn.Return<Prompt, typeof Refusal.Type> {
  if (!isSame(Buffer.from(signature), Buffer.from(sign(secret, sessionID, json))))
    return yield* Effect.fail("unsigned" as const)
  const { prompt, expires } = yield* Effect.mapError(decode(json), () => "refused" as const)
  return (yield* Clock.currentTimeMillis) > expires ? yield* Effect.fail("refused" as const) : prompt
})
