/** Tells when a reply has outgrown its limits. Whatever holds a piece of a reply in memory counts it first. */
import type { Limits } from "./limits.js"
import { type ModelEvent, ProviderFault } from "./model.js"

const endless = (detail: string) => new ProviderFault({ stage: "stream", ...ReplyMeter.endless, detail })

export class ReplyMeter {
  /** The facts by which a fault says that a reply passed a limit. */
  static readonly endless = { transport: "malformed", code: "endless_reply" } as const

  /** The most in a whole response, keep-alives included. A frame is many times the size of the token that it carries. */
  static responseLimit({ replyCharacters }: Limits): number {
    return Math.max(128 * 1024 * 1024, 8 * replyCharacters)
  }

  private readonly limits: Limits
  private characters = 0
  private parts = 0
  private open: ModelEvent["type"] | undefined

  constructor(limits: Limits) {
    this.limits = limits
  }

  /** Set once a limit is passed. */
  get fault(): ProviderFault | undefined {
    const { replyCharacters, replyParts } = this.limits
    if (this.characters > replyCharacters)
      return endless(`It has over ${replyCharacters} characters (limits.replyCharacters)`)
    return this.parts > replyParts
      ? endless(`It has over ${replyParts} parts and calls (limits.replyParts)`)
      : undefined
  }

  /** An empty piece counts as one character, so that a stream of nothing ends too. */
  add(characters: number): void {
    this.characters += characters || 1
  }

  addPart(): void {
    this.parts++
  }

  addEvent(event: ModelEvent): void {
    if (event.type === "finish") return
    if (event.type === "tool-call" || event.type === "part-end") {
      const metadata = event.metadata ? JSON.stringify(event.metadata).length : 0
      const isCall = event.type === "tool-call"
      this.add(metadata + (isCall ? event.callID.length + event.name.length + event.arguments.length : 0))
      if (isCall || (metadata > 0 && this.open !== event.kind)) this.parts++
      this.open = undefined
      return
    }
    this.add(event.text.length)
    if (event.text === "" || this.open === event.type) return
    this.open = event.type
    this.parts++
  }
}
