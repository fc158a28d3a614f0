/** The fields that describe a provider and its models. */
import * as Schema from "effect/Schema"
import { Amount, named, optional, Text, TextByName, Texts, Timeout, Whole } from "./fields.js"

const ModelConfig = Schema.Struct({
  /** The provider's own name for the model, when the key is an alias. */
  id: Text,
  name: Text,
  limit: optional(Schema.Struct({ context: Whole, output: Whole })),
  cost: optional(Schema.Struct({ input: Amount, output: Amount, cache_read: Amount, cache_write: Amount })),
  /** Extra fields for each request's body. */
  options: named(Schema.Json),
  headers: TextByName,
})
export type ModelConfig = typeof ModelConfig.Type

export const ProviderConfig = Schema.Struct({
  name: Text,
  npm: Text,
  /** Variables that may hold the key. */
  env: Texts,
  options: optional(
    Schema.Struct({ baseURL: Text, apiKey: Text, headers: TextByName, timeout: Timeout, chunkTimeout: Timeout }),
  ),
  models: named(ModelConfig),
})
export type ProviderConfig = typeof ProviderConfig.Type
