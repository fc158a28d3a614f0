/** Where the wire differs from the engine's own shapes, to suit OpenCode's clients. */
import * as Schema from "effect/Schema"
import { Event } from "../event.js"
import { ModelRef } from "../ids.js"
import { Prompt, PromptPart } from "../input.js"
import { Delegation } from "../portable.js"
import { NewSession, SessionChanges, SessionInfo, Snapshot } from "../session.js"

/** A session with the fields that OpenCode's SDK demands. Session events carry them too. */
export const WireSession = Schema.Struct({
  ...SessionInfo.fields,
  slug: Schema.String,
  projectID: Schema.String,
  version: Schema.String,
}).annotate({ identifier: "Session" })
export type WireSession = typeof WireSession.Type

export const WireSnapshot = Schema.Struct({ ...Snapshot.fields, info: WireSession })
export type WireSnapshot = typeof WireSnapshot.Type

/** OpenCode's clients call the model's name `id` here, and `modelID` in a prompt. */
export const WireNewSession = Schema.Struct({
  ...NewSession.fields,
  model: Schema.optional(Schema.Union([ModelRef, Schema.Struct({ providerID: Schema.String, id: Schema.String })])),
})
export type WireNewSession = typeof WireNewSession.Type

/** `time.archived` is read only to be refused: an archive that did nothing would look like success. */
export const WireSessionChanges = Schema.Struct({
  ...SessionChanges.fields,
  time: Schema.optional(Schema.Struct({ archived: Schema.optional(Schema.NullOr(Schema.Finite)) })),
})

export const WirePrompt = Schema.Struct({
  ...Prompt.fields,
  /** Read only to be refused: a shell line has a route of its own, which not every server offers. */
  shell: Schema.optional(Schema.String.check(Schema.makeFilter(() => "Send it to POST /session/:sessionID/shell."))),
  /** Read only to be refused, unless it asks for nothing. */
  variant: Schema.optional(
    Schema.Literals(["", "default"]).annotate({
      message: "keelson has no model variants. Give the model an alias with its own options in the config.",
    }),
  ),
  parts: Schema.optional(Schema.Array(Schema.Union([...PromptPart.members, ...Delegation.members]))),
})
export type WirePrompt = typeof WirePrompt.Type

/** `directory` is that of the event's session. */
export const GlobalEvent = Schema.Struct({ directory: Schema.optional(Schema.String), payload: Event })
export type GlobalEvent = typeof GlobalEvent.Type
