/** A host's own phrases, read through the same clause parser as the built-in ones. */
import type { Intent } from "keelson/protocol"

export interface Phrase {
  readonly phrase: string
  readonly intent: Intent
}
