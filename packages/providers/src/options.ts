/** The options that every HTTP model protocol takes. */
import * as Redacted from "effect/Redacted"
import type { Model } from "keelson/engine"

export interface ModelOptions extends Pick<Model, "name" | "limit" | "prices" | "accepts"> {
  /** The provider's name for the model. */
  readonly modelID: string
  /** The first half of `provider/model`. Defaults to the protocol's maker. */
  readonly providerID?: string | undefined
  /** The name to send, when `modelID` is an alias. A vendor's rules go by this one. */
  readonly id?: string | undefined
  /** Whether the model reasons, if that is known. */
  readonly reasoning?: boolean | undefined
  /** The API's root, such as `http://localhost:11434/v1`. Defaults to the protocol's maker. */
  readonly baseURL?: string | undefined
  readonly apiKey?: string | Redacted.Redacted | undefined
  /** These replace the protocol's own headers of the same name. */
  readonly headers?: Readonly<Record<string, string | Redacted.Redacted>> | undefined
  /** Milliseconds to wait for the response's headers. Defaults to five minutes. */
  readonly timeout?: number | false | undefined
  /** Milliseconds of silence to bear in a response's body. Defaults to five minutes. */
  readonly chunkTimeout?: number | false | undefined
  /** Extra request fields. They replace the protocol's own, and `undefined` removes one. */
  readonly body?: Readonly<Record<string, unknown>> | undefined
}

export const reveal = (value: string | Redacted.Redacted): string =>
  Redacted.isRedacted(value) ? Redacted.value(value) : value
