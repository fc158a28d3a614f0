/** Checks that one session's model reads a person before anything is changed, and that the judge answers once. */
import type { Commit } from "keelson/engine"
import type { Check } from "./violation.js"

export class Doubts {
  /** The inputs that the person sent under `auto`, and that say more than to carry on. */
  readonly mustRead = new Set<string>()
  /** The input that the judge has been asked about. */
  private asked: string | undefined
  /** By input, the person's message that it is or that it relays. */
  private readonly unread = new Map<string, string>()
  /** What the open step's request holds. */
  private reading: ReadonlyArray<string> = []
  /** Set while the open step's calls are not a model's of this engine. */
  private isForeign = false
  private isHosts = false
  /** Unset while a subagent works for a person who has spoken to it directly. */
  private isDelegated = false
  private readonly harmless = new Set<string>()
  /** By call, the messages that sessions above had not read when it was made. */
  private readonly madeUnder = new Map<string, ReadonlyArray<string>>()
  private readonly relayed = new Set<string>()
  /** By a call of the host's and by each of its subagents, the messages that had failed unread before the host made it. */
  private readonly olderThan = new Map<string, ReadonlyArray<string>>()
  private readonly sessionID: string
  private readonly check: Check
  private readonly parent: Doubts | undefined

  constructor(check: Check, sessionID: string, parent: Doubts | undefined) {
    this.sessionID = sessionID
    this.check = check
    this.parent = parent
  }

  private get unreadAbove(): ReadonlyArray<string> {
    const { parent } = this
    if (!parent || !this.isDelegated) return []
    const older = parent.olderThan.get(this.sessionID) ?? []
    return [...parent.unread.values(), ...parent.unreadAbove].filter((id) => !older.includes(id))
  }

  private mayStart(id: string): boolean {
    const passedOver = this.madeUnder.get(id)?.some((one) => this.unreadAbove.includes(one) && !this.relayed.has(one))
    return this.harmless.has(id) || (this.unread.size === 0 && !passedOver)
  }

  record({ events }: Commit): void {
    for (const event of events) {
      switch (event._tag) {
        case "InputAccepted": {
          const { id, relays } = event.input
          if (!event.input.synthetic) this.isDelegated = event.input.delegated === true
          if (relays) this.relayed.add(relays)
          const isDelivered = event.outcome !== "Queued" && event.outcome !== "Recorded"
          if (isDelivered && (relays || this.mustRead.has(id))) this.unread.set(id, relays ?? id)
          break
        }
        case "InputSettled":
          // A person's message stays unread when its turn fails.
          if (event.settlement._tag !== "Failed" || this.unread.get(event.id) !== event.id) this.unread.delete(event.id)
          break
        case "Appended":
        case "Rewound":
          this.unread.clear()
          break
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
          break
        case "Delegated":
          this.olderThan.set(event.sessionID, this.olderThan.get(event.partID) ?? [])
          break
        case "StepStarted":
          this.isHosts = event.byHost === true
          this.isForeign = Boolean(event.shell || event.external)
          this.reading = event.kept || event.shell ? [] : [...this.unread.keys()]
          break
        case "Progressed":
        case "Replied":
          if (event._tag === "Replied") for (const id of this.reading) this.unread.delete(id)
          for (const part of event.parts) {
            if (this.isHosts) this.olderThan.set(part.id, [...this.unread.values()])
            if (part.type === "tool" && (part.readOnly || this.isForeign)) this.harmless.add(part.id)
            else this.madeUnder.set(part.id, this.unreadAbove)
          }
          break
        case "ToolStarted":
          this.check(this.mayStart(event.id), "read-before-write", "a call started while a person's message was unread")
          break
        case "RunEnded":
          this.check(!this.asked, "judged-once", `the run ended while ${this.asked} waited for the judge`)
          break
        default:
      }
    }
  }
}
