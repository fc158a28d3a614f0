/** One turn, kept current from a snapshot and the events that follow it. */
import { type DeferredCall, type Event, foldDelta, type Message, type Part, type Snapshot } from "keelson/protocol"
import { type ChatTurn, turnsOf, waitingCalls, waitOf } from "./turns.js"

export class LiveTurn {
  waiting: ReadonlyArray<DeferredCall>
  private readonly askedID: string
  private readonly snapshot: Snapshot
  private readonly messages: Map<string, Message>
  /** Messages from before the turn. A step among them may still be running. */
  private readonly earlier: Set<string>
  private status: Snapshot["status"]
  private queued: boolean

  constructor(snapshot: Snapshot, askedID: string) {
    const start = snapshot.messages.findLastIndex(({ info }) => info.id === askedID)
    const since = start === -1 ? [] : snapshot.messages.slice(start)
    const before = start === -1 ? snapshot.messages : snapshot.messages.slice(0, start)
    this.earlier = new Set(before.map(({ info }) => info.id))
    this.askedID = askedID
    this.snapshot = snapshot
    this.messages = new Map(since.map((message) => [message.info.id, message]))
    this.waiting = waitingCalls(snapshot)
    this.status = snapshot.status
    this.queued = snapshot.queue.inputs.some(({ messageID }) => messageID === askedID)
  }

  /** `isOver` says that nothing more will come without a new request. */
  read(): { readonly turn: ChatTurn | undefined; readonly isOver: boolean } {
    const [turn, next] = turnsOf(this.messages.values())
    if (this.status.type === "idle") return { turn, isOver: true }
    if (!turn) return { turn, isOver: !this.queued && this.messages.size === 0 }
    const open = turn.steps.find(({ info }) => info.role === "assistant" && info.time.completed === undefined)
    return { turn, isOver: open ? this.onlyWaits(open) : next !== undefined }
  }

  apply(event: Event): void {
    const { seq = Infinity, properties } = event
    const isLive = event.cursor === undefined
    if (!("sessionID" in properties) || properties.sessionID !== this.snapshot.info.id) return
    if (seq < this.snapshot.seq || (seq === this.snapshot.seq && !isLive)) return
    switch (event.type) {
      case "message.updated": {
        const { info } = event.properties
        if (info.id !== this.askedID && !this.messages.has(this.askedID)) this.earlier.add(info.id)
        if (!this.earlier.has(info.id))
          this.messages.set(info.id, { info, parts: this.messages.get(info.id)?.parts ?? [] })
        break
      }
      case "message.removed":
        this.messages.delete(event.properties.messageID)
        break
      case "message.part.updated": {
        const { part } = event.properties
        this.change(part.messageID, (parts) => {
          const index = parts.findIndex(({ id }) => id === part.id)
          if (index === -1) return [...parts, part]
          // The snapshot may hold more of a streaming text than the event that opened it.
          return isLive && "text" in part && part.time?.end === undefined ? parts : parts.with(index, part)
        })
        break
      }
      case "message.part.removed":
        this.change(event.properties.messageID, (parts) => parts.filter(({ id }) => id !== event.properties.partID))
        break
      case "message.part.delta":
        this.change(event.properties.messageID, (parts) =>
          parts.map((part) =>
            part.id === event.properties.partID && "text" in part
              ? { ...part, text: foldDelta(part.text, event.properties) ?? part.text }
              : part,
          ),
        )
        break
      case "call.deferred":
        this.waiting = [...this.waiting, event.properties]
        break
      case "call.resolved":
        this.waiting = this.waiting.filter(({ id }) => id !== event.properties.requestID)
        break
      case "input.settled":
        if (event.properties.messageID === this.askedID) this.queued = false
        break
      case "session.status":
        this.status = event.properties.status
        break
      case "session.deleted":
        this.status = { type: "idle" }
        break
      default:
    }
  }

  private onlyWaits({ parts }: Message): boolean {
    const calls = parts.filter((part) => part.type === "tool")
    const isAtWork = calls.some((call) => call.state.status === "running" && !waitOf(call, this.waiting))
    return !isAtWork && calls.some((call) => call.state.status !== "completed" && waitOf(call, this.waiting))
  }

  private change(messageID: string, edit: (parts: ReadonlyArray<Part>) => ReadonlyArray<Part>): void {
    const message = this.messages.get(messageID)
    if (message) this.messages.set(messageID, { ...message, parts: edit(message.parts) })
  }
}
