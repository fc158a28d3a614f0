/** Checks one session's approvals and outside results against what the simulated host really decided. */
import type { Commit, ModelRequest, SessionEvent } from "keelson/engine"
import type { Decision, DeferredCall, Metadata } from "keelson/protocol"
import type { Check } from "./violation.js"

interface Open {
  readonly call: DeferredCall
  partID: string
  /** The model has been told that it is pending, so its outcome is owed as a report. */
  detached: boolean
  approval?: { readonly input: Metadata; used: boolean }
}

export class Deferrals {
  readonly open = new Map<string, Open>()
  /** Every call that was ever deferred, so that the host can answer one twice. */
  readonly asked: Array<DeferredCall> = []
  /** What the host sent, by its `by`, which is never the same twice. */
  readonly decisions = new Map<string | undefined, Decision>()
  /** By the part that may run on it. */
  private readonly approvals = new Map<string, Open["approval"]>()
  private readonly check: Check

  constructor(check: Check) {
    this.check = check
  }

  record(commit: Commit): void {
    const owedReports: Array<string> = []
    const reports: Array<string> = []
    for (const event of commit.events) {
      switch (event._tag) {
        case "CallDeferred":
          this.asked.push(event.call)
          this.open.set(event.call.id, { call: event.call, partID: event.partID, detached: false })
          break
        case "CallDetached": {
          const open = this.open.get(event.requestID)
          if (open) open.detached = true
          break
        }
        case "CallResolved":
          if (this.open.get(event.requestID)?.detached && event.outcome !== "withdrawn")
            owedReports.push(event.requestID)
          this.resolve(event, commit.at)
          break
        case "StepStarted":
          if (event.resumes) this.resume(event.resumes.id, event.resumes.partID)
          break
        case "ToolFinished":
          for (const [id, { partID, detached, approval }] of this.open) {
            if (partID !== event.id || detached) continue
            this.check(approval, "outcome-once", `the call of ${id} ended while it still waited`)
            this.open.delete(id)
          }
          break
        case "InputAccepted":
          if (event.input.report?.sessionID === commit.sessionID) reports.push(JSON.stringify(event.input.parts))
          break
        case "Deleted":
          this.open.clear()
          break
        default:
      }
    }
    this.check(
      reports.length === owedReports.length && owedReports.every((id, index) => reports[index]?.includes(id)),
      "outcome-once",
      `${reports.length} reports for ${owedReports.length} late outcomes`,
    )
  }

  /** A tool that needs an approval has begun. */
  ran(partID: string, input: unknown): void {
    const approval = this.approvals.get(partID)
    this.check(approval, "unapproved-never-runs", `${partID} ran with no approval`)
    if (!approval) return
    this.check(!approval.used, "approved-runs-once", `${partID} ran on an approval that was used`)
    const [given, approved] = [JSON.stringify(input), JSON.stringify(approval.input)]
    this.check(given === approved, "approved-runs-once", `${partID} ran with ${given}, not ${approved}`)
    approval.used = true
  }

  inspect({ messages }: ModelRequest): void {
    if (this.asked.length === 0) return
    const told = JSON.stringify(messages).match(/\(req_\w+\) has its outcome|\[outside \d+\]/g) ?? []
    this.check(new Set(told).size === told.length, "outcome-once", "the model was told an outcome twice")
  }

  private resume(id: string, partID: string): void {
    const open = this.open.get(id)
    if (!open) return
    Object.assign(open, { partID, detached: false })
    this.approvals.set(partID, open.approval)
  }

  private resolve({ requestID, outcome, by }: Extract<SessionEvent, { _tag: "CallResolved" }>, at: number): void {
    const open = this.open.get(requestID)
    this.check(open && (!open.approval || outcome === "withdrawn"), "outcome-once", `${requestID} got a second outcome`)
    if (!open) return
    const isLate = at >= (open.call.expiresAt ?? Infinity)
    if (outcome !== "withdrawn")
      this.check(isLate === (outcome === "expired"), "fires-once", `${requestID} was ${outcome} at the wrong time`)
    if (outcome !== "approved") return void this.open.delete(requestID)
    const decision = this.decisions.get(by)
    this.check(decision?.approved, "unapproved-never-runs", `${requestID} is stored as approved, and was not`)
    open.approval = { input: decision?.input ?? open.call.input, used: false }
    this.approvals.set(open.partID, open.approval)
  }
}
