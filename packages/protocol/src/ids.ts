/** Identifiers. They are opaque keys: order comes from the journal, never from an id's value. */
import * as Schema from "effect/Schema"

/** A key that a client may choose. It is sent back in headers and paths, so it is kept to what is safe there. */
export const MessageID = Schema.String.check(
  Schema.isPattern(/^[\w][\w.:-]{0,127}$/, { message: "Expected 1 to 128 letters, digits or _ . : -" }),
)

export const ModelRef = Schema.Struct({ providerID: Schema.String, modelID: Schema.String })
export type ModelRef = typeof ModelRef.Type

export const formatModelRef = (ref: ModelRef): string => `${ref.providerID}/${ref.modelID}`

/** Reads `provider/model`. A model's own name may hold slashes. */
export const parseModelRef = (text: string): ModelRef | undefined => {
  const slash = text.indexOf("/")
  if (slash <= 0 || slash === text.length - 1) return undefined
  return { providerID: text.slice(0, slash), modelID: text.slice(slash + 1) }
}
