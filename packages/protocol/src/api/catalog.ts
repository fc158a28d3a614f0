/** The models and agents on offer, in OpenCode's shapes. No field can hold a key, a header or a provider's address. */
import * as Schema from "effect/Schema"
import { ModelRef } from "../ids.js"
import { PermissionRule } from "../request.js"

const flag = Schema.Boolean
const number = Schema.Finite
const text = Schema.String
const Nothing = Schema.Record(text, Schema.Never)
const Media = Schema.Struct({ text: flag, audio: flag, image: flag, video: flag, pdf: flag })

export const ModelInfo = Schema.Struct({
  id: text,
  providerID: text,
  name: text,
  api: Schema.Struct({ id: text, url: Schema.Literal(""), npm: text }),
  capabilities: Schema.Struct({
    temperature: flag,
    reasoning: flag,
    attachment: flag,
    toolcall: flag,
    interleaved: flag,
    input: Media,
    output: Media,
  }),
  cost: Schema.Struct({ input: number, output: number, cache: Schema.Struct({ read: number, write: number }) }),
  /** In tokens; 0 where it is not known. */
  limit: Schema.Struct({ context: number, output: number }),
  status: Schema.Literal("active"),
  release_date: text,
  options: Nothing,
  headers: Nothing,
  variants: Nothing,
})
export type ModelInfo = typeof ModelInfo.Type

export const ProviderInfo = Schema.Struct({
  id: text,
  name: text,
  source: Schema.Literal("config"),
  env: Schema.Tuple([]),
  options: Nothing,
  models: Schema.Record(text, ModelInfo),
}).annotate({ identifier: "Provider" })
export type ProviderInfo = typeof ProviderInfo.Type

export const AgentInfo = Schema.Struct({
  name: text,
  description: Schema.optional(text),
  mode: Schema.Literals(["primary", "subagent", "all"]),
  model: Schema.optional(ModelRef),
  permission: Schema.Array(PermissionRule),
  steps: Schema.optional(number),
  options: Nothing,
})
export type AgentInfo = typeof AgentInfo.Type

/** `model` is the default, as `provider/model`. */
export const ConfigInfo = Schema.Struct({ model: text, default_agent: text, enabled_providers: Schema.Array(text) })
export type ConfigInfo = typeof ConfigInfo.Type
