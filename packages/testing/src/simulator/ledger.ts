/** One session's commits, checked as they are stored. It keeps its own books, apart from the engine's state machine. */
import type { Commit, SessionEvent } from "keelson/engine"
import type { Check } from "./violation.js"

/** What only a run's owner may store. */
const runEvents: ReadonlySet<SessionEvent["_tag"]> = new Set([
  "StepStarted",
  "AttemptFailed",
  "AttemptStarted",
  "Replied",
  "StepEnded",
  "StepDropped",
  "ToolStarted",
  "ToolFinished",
  "RunEnded",
  "RunReleased",
  "RunSlept",
] as const)

const cannotRecover = ["QuotaExhausted", "AuthFailed", "InvalidRequest", "ContentFiltered"]

export class Ledger {
  /** Accepted inputs that are owed a settlement, and whether each is still in the queue. */
  readonly unsettled = new Map<string, { queued: boolean }>()
  /** The inputs of the tasks that are out with subagents, each with the id of its call. */
  readonly tasks = new Map<string, { readonly partID: string; readonly background: boolean }>()
  /** Each with the id of its call. */
  readonly requests = new Map<string, string>()
  queueHeld = false
  deleted = false
  /** Set while a fork is stored in part. It must be finished or removed. */
  copying = false
  readonly accepted = new Set<string>()
  private readonly calls = new Map<string, { readonly stepID: string; running: boolean; passed: boolean }>()
  private run: { owner: string | undefined } | undefined
  private openStep: string | undefined
  private hadTurn = false
  private isChild = false
  private readonly check: Check
  private readonly suspected: ReadonlySet<string>

  /** `suspected` holds the owners that have ever been taken for dead. */
  constructor(check: Check, suspected: ReadonlySet<string>) {
    this.check = check
    this.suspected = suspected
  }

  get atRest(): boolean {
    return !this.run && !this.copying && this.unsettled.size === 0 && this.tasks.size === 0 && this.calls.size === 0
  }

  record({ events }: Commit, writer: string): void {
    let [endings, lateOutcomes] = [0, 0]
    for (const event of events) {
      this.recordCopy(event)
      if (runEvents.has(event._tag)) {
        this.check(
          this.run?.owner === writer,
          "one-owner",
          `${writer} stored ${event._tag} in a run of ${this.run?.owner}`,
        )
      }
      if (
        event._tag === "RunEnded" &&
        (event.ending._tag === "Failed" || (event.ending._tag === "Finished" && this.hadTurn))
      )
        endings++
      this.recordRun(event, writer)
      this.recordInput(event)
      if (this.recordCall(event) === "ended late") lateOutcomes++
    }
    const notices = events.filter((event) => event._tag === "Noticed" && event.notice.kind !== "needs_you").length
    this.check(notices === (this.isChild ? 0 : endings), "one-ending", `${notices} notices for ${endings} endings`)
    const isWhole = this.run ? this.openStep || this.calls.size > 0 : !this.openStep
    this.check(isWhole, "one-ending", "a run and its work did not end together")
    const reports = events.filter(
      (event) => event._tag === "InputAccepted" && event.input.report && !event.input.relays,
    ).length
    this.check(reports === lateOutcomes, "reports-once", `${reports} reports for ${lateOutcomes} late outcomes`)
  }

  private recordCopy(event: SessionEvent): void {
    const ends = event._tag === "Copied" || event._tag === "Deleted"
    this.check(!this.copying || ends || event._tag === "Imported", "copy-is-whole", `${event._tag} in a partial copy`)
    if (event._tag === "Created") this.copying = event.copying === true
    if (ends) this.copying = false
  }

  private recordRun(event: SessionEvent, writer: string): void {
    const { check, run } = this
    switch (event._tag) {
      case "Created":
        this.isChild = event.parentID !== undefined
        break
      case "Deleted":
        for (const book of [this.unsettled, this.tasks, this.requests, this.calls]) book.clear()
        ;[this.deleted, this.run, this.openStep] = [true, undefined, undefined]
        break
      case "RunStarted":
        check(!run, "one-owner", "a second run began beside the first")
        this.hadTurn = false
        this.run = { owner: writer }
        break
      case "RunClaimed":
        check(
          run && (!run.owner || this.suspected.has(run.owner)),
          "one-owner",
          `${writer} took a run from the live ${run?.owner}`,
        )
        this.run = { owner: writer }
        break
      case "RunWoke":
        check(run && !run.owner, "one-owner", `${writer} woke a run that ${run?.owner} has`)
        this.run = { owner: writer }
        break
      case "RunSlept":
      case "RunReleased":
        this.run = { owner: undefined }
        break
      case "RunEnded":
        check(run, "one-ending", "a run ended twice")
        check(
          [...this.unsettled.values()].every(({ queued }) => queued),
          "settles-once",
          "a run ended without an input that it had",
        )
        this.run = undefined
        break
      case "StepStarted":
        check(!this.openStep, "one-owner", "a second step began beside the first")
        this.openStep = event.id
        this.hadTurn = true
        break
      case "StepEnded":
      case "StepDropped":
        check(
          [...this.calls.values()].every(({ passed }) => passed) &&
            [...this.requests.values()].every((id) => this.calls.has(id)),
          "one-result",
          "a step ended with a call or request open",
        )
        this.openStep = undefined
        break
      case "AttemptFailed":
        check(
          !cannotRecover.includes(event.failure._tag) || event.model || event.parked || event.mend,
          "retries-only-what-can-recover",
          `${event.failure._tag} was retried`,
        )
        break
      default:
    }
  }

  private recordInput(event: SessionEvent): void {
    switch (event._tag) {
      case "InputAccepted":
        this.check(!this.accepted.has(event.input.id), "settles-once", `${event.input.id} was accepted twice`)
        this.accepted.add(event.input.id)
        if (event.outcome !== "Recorded") this.unsettled.set(event.input.id, { queued: event.outcome === "Queued" })
        break
      case "InputDelivered":
        this.check(this.unsettled.get(event.input.id)?.queued, "settles-once", `${event.input.id} was not in the queue`)
        this.unsettled.set(event.input.id, { queued: false })
        break
      case "InputSettled":
        this.check(this.unsettled.delete(event.id), "settles-once", `${event.id} settled when it was not waiting`)
        break
      case "TurnRetried":
        for (const id of event.ids) this.unsettled.set(id, { queued: false })
        break
      case "QueueHeld":
        this.queueHeld = event.held
        break
      default:
    }
  }

  private recordCall(event: SessionEvent): "ended late" | undefined {
    const { check, calls, tasks } = this
    const call = "id" in event ? calls.get(event.id) : undefined
    switch (event._tag) {
      case "Progressed":
      case "Replied":
        for (const { type, id } of event.parts)
          if (type === "tool") calls.set(id, { stepID: this.openStep ?? "", running: false, passed: false })
        break
      case "ToolStarted":
        check(call && !call.running, "one-result", `${event.id} started when it was not pending`)
        if (call) call.running = true
        break
      case "CallPassed":
      case "ToolFinished": {
        check(call && !call.passed, "one-result", `${event.id} got a second result`)
        const inBackground = [...tasks.values()].some(({ partID, background }) => partID === event.id && background)
        if (call && (event._tag === "CallPassed" || (inBackground && event.result._tag === "Completed")))
          call.passed = true
        else calls.delete(event.id)
        break
      }
      case "CallAmended":
        return event.part.state.status !== "running" && calls.delete(event.part.id) ? "ended late" : undefined
      case "WorkflowStopped":
        if (event.rewound) calls.set(event.id, { stepID: "", running: false, passed: true })
        break
      case "Rewound":
        for (const [id, { stepID }] of calls) if (event.removed.includes(stepID)) calls.delete(id)
        break
      case "Asked":
        this.requests.set(event.asked.request.id, event.partID)
        break
      case "RequestClosed":
        check(this.requests.delete(event.id), "one-result", `${event.id} was answered twice`)
        break
      case "Delegated":
        tasks.set(event.inputID, event)
        break
      case "DelegationClosed":
        check(tasks.delete(event.inputID), "reports-once", `task ${event.inputID} ended twice`)
        break
      default:
    }
    return undefined
  }
}
