/** Checks that a retry takes up one session's failed turn, and nothing else. */
import type { Commit } from "keelson/engine"
import type { Check } from "./violation.js"

export class Failures {
  /** The inputs that have failed since the history last moved. */
  failed: ReadonlyArray<string> = []
  private readonly check: Check

  constructor(check: Check) {
    this.check = check
  }

  record({ events }: Commit): void {
    for (const event of events) {
      switch (event._tag) {
        case "InputSettled":
          if (event.settlement._tag === "Failed") this.failed = [...this.failed, event.id]
          else if (event.settlement._tag === "Answered") this.failed = []
          break
        case "TurnRetried": {
          const [retried, failed] = [event.ids.join(), this.failed.join()]
          this.check(failed && retried === failed, "retry-resumes", `[${retried}] was retried, and [${failed}] failed`)
          const added = events.slice(events.indexOf(event)).some(({ _tag }) => _tag === "InputAccepted")
          this.check(!added, "retry-resumes", "a retry added a message")
          this.failed = []
          break
        }
        case "InputAccepted":
          if (event.outcome !== "Queued" && event.outcome !== "Recorded") this.failed = []
          break
        case "InputDelivered":
        case "Appended":
        case "Rewound":
        case "Deleted":
          this.failed = []
          break
        default:
      }
    }
  }
}
