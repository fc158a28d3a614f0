/** Rewind, under OpenCode's names. */
import { post } from "effect/http-api/HttpApiEndpoint"
import * as HttpApiGroup from "effect/http-api/HttpApiGroup"
import * as Schema from "effect/Schema"
import * as errors from "./errors.js"
import { WireSession } from "./shapes.js"

const move = {
  params: { sessionID: Schema.String },
  success: WireSession,
  error: [...errors.read, errors.tooLarge, errors.notFound, errors.busy, errors.rewindRefused] as const,
}

export const rewind = HttpApiGroup.make("rewind").add(
  post("revert", "/session/:sessionID/revert", {
    ...move,
    payload: Schema.Struct({ messageID: Schema.String, partID: Schema.optional(Schema.String) }),
  }),
  post("unrevert", "/session/:sessionID/unrevert", move),
)
