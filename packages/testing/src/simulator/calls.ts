/** Follows the calls of the host's tools through the commits, for its invariants and for the report. */
import type { Commit, SessionEvent } from "keelson/engine"
import type { Metadata } from "keelson/protocol"

export interface HostCall {
  /** The `id` that the tool's `run` is given. */
  readonly id: string
  readonly tool: string
  /** As the model gave it. */
  readonly input: Metadata
  readonly sessionID: string
  readonly tenant: string | undefined
  /** How often its `run` began. */
  readonly starts: number
  /** How often a crash came between its `run` and its stored result. */
  readonly crashes: number
  readonly approved: boolean
  readonly status: "open" | "succeeded" | "failed"
  /** Its stored output or error. */
  readonly result?: string | undefined
}

export interface ToolReport {
  readonly calls: number
  readonly succeeded: number
  readonly failed: number
  readonly approved: number
  /** Calls that a crash cut off between their `run` and their stored result. */
  readonly crashed: number
  /** Calls that ran more than once. */
  readonly repeated: number
  readonly lastError: string | undefined
}

type Followed = { -readonly [Field in keyof HostCall]: HostCall[Field] }

export const reportOn = (calls: ReadonlyArray<HostCall>, before?: ToolReport): ToolReport => {
  const count = (field: Exclude<keyof ToolReport, "lastError">, counts: (call: HostCall) => boolean) =>
    (before?.[field] ?? 0) + calls.filter(counts).length
  return {
    calls: count("calls", () => true),
    succeeded: count("succeeded", ({ status }) => status === "succeeded"),
    failed: count("failed", ({ status }) => status === "failed"),
    approved: count("approved", ({ approved }) => approved),
    crashed: count("crashed", ({ crashes }) => crashes > 0),
    repeated: count("repeated", ({ starts }) => starts > 1),
    lastError: calls.findLast(({ status }) => status === "failed")?.result ?? before?.lastError,
  }
}

export class Calls {
  readonly tools: ReadonlySet<string>
  private readonly followed: Array<Followed> = []
  private readonly byPart = new Map<string, Followed>()
  private readonly byRequest = new Map<string, Followed>()

  constructor(tools: ReadonlyArray<string>) {
    this.tools = new Set(tools)
  }

  get all(): ReadonlyArray<HostCall> {
    return this.followed.map((call) => ({ ...call }))
  }

  count(id: string, what: "starts" | "crashes"): void {
    const call = this.byPart.get(id)
    if (call) call[what]++
  }

  record({ sessionID, events }: Commit, tenant: string | undefined): void {
    for (const event of events) {
      if (event._tag !== "Replied") this.follow(event)
      else
        for (const part of event.parts) {
          if (part.type !== "tool" || !this.tools.has(part.tool) || this.byPart.has(part.id)) continue
          const { id, tool, input } = part
          const fresh = { starts: 0, crashes: 0, approved: false, status: "open" } as const
          const call = { id, tool, input, sessionID, tenant, ...fresh }
          this.followed.push(call)
          this.byPart.set(id, call)
        }
    }
  }

  private follow(event: SessionEvent): void {
    switch (event._tag) {
      case "CallDeferred": {
        const call = this.byPart.get(event.partID)
        if (call) this.byRequest.set(event.call.id, call)
        return
      }
      case "CallDetached": {
        // What its part ends with only tells the model that it is pending.
        const call = this.byRequest.get(event.requestID)
        if (call) this.byPart.delete(Object.assign(call, { status: "open", result: undefined }).id)
        return
      }
      case "CallResolved": {
        const call = this.byRequest.get(event.requestID)
        if (!call) return
        if (event.outcome === "approved") call.approved = true
        else if (!this.byPart.has(call.id)) call.status = event.outcome === "answered" ? "succeeded" : "failed"
        return
      }
      case "StepStarted": {
        const { resumes } = event
        const call = resumes && this.byRequest.get(resumes.id)
        if (call) this.byPart.set(resumes.partID, Object.assign(call, { id: resumes.partID }))
        return
      }
      case "ToolFinished": {
        const [call, { result }] = [this.byPart.get(event.id), event]
        if (!call) return
        call.status = result._tag === "Completed" ? "succeeded" : "failed"
        call.result = result._tag === "Completed" ? result.output : result.error
        return
      }
      default:
    }
  }
}
