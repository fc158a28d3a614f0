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
  /** Tasks given to subagents, by their input's id. */
  readonly tasks = new Map<string, { readonly partID: string; owesReport: boolean; background: boolean }>()
  readonly requests = new Set<string>()
  queueHeld = false
  deleted = false
  /** Set while a fork is stored in part. It must be finished or removed. */
  copying = false
  readonly accepted = new Set<string>()
  private readonly calls = new Map<string, "pending" | "running">()
  private run: { owner: string | undefined } | undefined
  private stepIsOpen = false
  private isChild = false
  private readonly check: Check
  private readonly suspected: ReadonlySet<string>

  /** `suspected` holds the owners that have ever been taken for dead. */
  constructor(check: Check, suspected: ReadonlySet<string>) {
    this.check = check
    this.suspected = suspected
  }

  get atRest(): boolean {
    return !this.run && !this.copying && this.unsettled.size === 0 && this.tasks.size === 0
  }

  record({ sessionID, events }: Commit, writer: string): void {
    for (const event of events) {
      this.recordCopy(event)
      if (runEvents.has(event._tag)) {
        this.check(
          this.run?.owner === writer,
          "one-owner",
          `${writer} stored ${event._tag} in a run of ${this.run?.owner}`,
        )
      }
      this.recordRun(event, writer)
      this.recordInput(event)
      this.recordCall(event)
      this.recordTask(event, events, sessionID)
    }
    const endings = events.flatMap((event) =>
      event._tag === "RunEnded" && event.ending._tag !== "Aborted" ? [event] : [],
    )
    const notices = events.filter((event) => event._tag === "Noticed" && event.notice.kind !== "needs_you")
    this.check(
      notices.length === (this.isChild ? 0 : endings.length),
      "one-ending",
      `${notices.length} notices for ${endings.length} endings`,
    )
    this.check(this.stepIsOpen === (this.run !== undefined), "one-ending", "a run and its step did not end together")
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
        ;[this.deleted, this.run, this.stepIsOpen] = [true, undefined, false]
        break
      case "RunStarted":
        check(!run, "one-owner", "a second run began beside the first")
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
        check(!this.stepIsOpen, "one-owner", "a second step began beside the first")
        this.stepIsOpen = true
        break
      case "StepEnded":
      case "StepDropped":
        check(
          this.calls.size === 0 && this.requests.size === 0,
          "one-result",
          "a step ended with a call or request open",
        )
        this.stepIsOpen = false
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
      case "QueueHeld":
        this.queueHeld = event.held
        break
      default:
    }
  }

  private recordCall(event: SessionEvent): void {
    switch (event._tag) {
      case "Progressed":
      case "Replied":
        for (const part of event.parts) if (part.type === "tool") this.calls.set(part.id, "pending")
        break
      case "ToolStarted":
        this.check(this.calls.get(event.id) === "pending", "one-result", `${event.id} started when it was not pending`)
        this.calls.set(event.id, "running")
        break
      case "ToolFinished":
        this.check(this.calls.delete(event.id), "one-result", `${event.id} got a second result`)
        break
      case "Asked":
        this.requests.add(event.asked.request.id)
        break
      case "RequestClosed":
        this.check(this.requests.delete(event.id), "one-result", `${event.id} was answered twice`)
        break
      default:
    }
  }

  private recordTask(event: SessionEvent, commit: ReadonlyArray<SessionEvent>, sessionID: string): void {
    // A session's reports from itself are those of its deferred calls.
    const isReport = (other: SessionEvent) =>
      other._tag === "InputAccepted" && (other.input.report?.sessionID ?? sessionID) !== sessionID
    if (event._tag === "Delegated") {
      this.tasks.set(event.inputID, { partID: event.partID, background: event.background, owesReport: false })
    } else if (event._tag === "DelegationDetached") {
      const task = this.tasks.get(event.inputID)
      if (task) task.background = true
    } else if (event._tag === "ToolFinished" && event.result._tag === "Completed") {
      for (const [inputID, task] of this.tasks) {
        if (task.partID === event.id && task.background) task.owesReport = true
        else if (task.partID === event.id) this.tasks.delete(inputID)
      }
    } else if (event._tag === "Rewound") {
      for (const [inputID, task] of this.tasks) if (event.tasks.includes(inputID)) task.owesReport = false
    } else if (event._tag === "DelegationClosed") {
      const reported = commit.some(isReport)
      this.check(
        this.tasks.get(event.inputID)?.owesReport === reported,
        "reports-once",
        `task ${event.inputID} reported ${reported ? "again" : "nothing"}`,
      )
      this.tasks.delete(event.inputID)
    } else if (isReport(event)) {
      this.check(
        commit.some(({ _tag }) => _tag === "DelegationClosed"),
        "reports-once",
        "a report came for no task",
      )
    }
  }
}
