/** Checks one session's holds and verdicts against what the simulated person meant. */
import type { Commit } from "keelson/engine"
import type { Check } from "./violation.js"

export class Doubts {
  /** The input that the judge has been asked about. */
  private asked: string | undefined
  /** Objections that no step has read, and no verdict has cleared. */
  private readonly unread = new Set<string>()
  private readonly harmless = new Set<string>()
  private readonly check: Check
  private readonly objections: ReadonlySet<string>

  constructor(check: Check, objections: ReadonlySet<string>) {
    this.check = check
    this.objections = objections
  }

  record({ events }: Commit): void {
    for (const event of events) {
      switch (event._tag) {
        case "InputAccepted": {
          const mayHold = event.outcome === "Steered" && (event.input.delivery ?? "auto") === "auto"
          if (mayHold && this.objections.has(event.input.id)) this.unread.add(event.input.id)
          break
        }
        case "JudgeAsked":
          this.check(!this.asked, "judged-once", `${this.asked} got no verdict before the judge was asked again`)
          this.asked = event.messageID
          break
        case "Judged":
          this.check(
            this.asked === event.messageID,
            "judged-once",
            `${event.messageID} got a verdict that it was not owed`,
          )
          this.asked = undefined
          if (event.result === "applied") this.unread.delete(event.messageID)
          break
        case "Replied":
          for (const part of event.parts) if (part.type === "tool" && part.readOnly) this.harmless.add(part.id)
          break
        case "StepStarted":
          if (!event.kept) this.unread.clear()
          break
        case "ToolStarted":
          this.check(
            this.harmless.has(event.id) || (this.unread.size === 0 && !this.asked),
            "objections-hold",
            "a call started while a message was in doubt",
          )
          break
        case "RunEnded":
          this.check(!this.asked, "judged-once", `the run ended while ${this.asked} waited for the judge`)
          break
        default:
      }
    }
  }
}
