/** Checks what one session owes for later: its scheduled prompts, and its notices to `onNotice`. */
import type { Commit, SessionEvent } from "keelson/engine"
import type { Check } from "./violation.js"

export const periods = {
  second: { cron: "* * * * * *", ms: 1_000 },
  minute: { cron: "* * * * *", ms: 60_000 },
  hour: { cron: "0 * * * *", ms: 3_600_000 },
}

/** Worked out with no cron parser, so that it does not share the engine's mistakes. */
const nextAfter = (now: number, cron: string): number => {
  const ms = Object.values(periods).find((period) => period.cron === cron)?.ms ?? NaN
  return now - (now % ms) + ms
}

export class Timers {
  /** When each scheduled input is due, until it fires or is withdrawn. */
  readonly scheduled = new Map<string, number>()
  /** The recurring inputs that have fired since this was last cleared, and are still scheduled. */
  readonly recurred = new Set<string>()
  /** The notices that the hook has not yet taken, oldest first. */
  readonly unheard = new Set<string>()
  private readonly recurring = new Set<string>()
  private readonly check: Check
  private readonly hasHook: boolean

  constructor(check: Check, hasHook: boolean) {
    this.check = check
    this.hasHook = hasHook
  }

  record(commit: Commit): void {
    const { events, at } = commit
    const { check, scheduled, unheard } = this
    for (const event of events) {
      switch (event._tag) {
        case "InputAccepted":
          if (event.schedule) scheduled.set(event.input.id, event.schedule.at)
          if (event.schedule?.recurs) this.recurring.add(event.input.id)
          break
        case "InputRecurred":
          this.recur(event, commit)
          break
        case "InputDue":
          check(!this.recurring.has(event.input.id), "recurs-on-time", `${event.input.id} fired for the last time`)
          check(at >= (scheduled.get(event.input.id) ?? 0), "fires-once", `${event.input.id} fired early`)
          check(scheduled.delete(event.input.id), "fires-once", `${event.input.id} fired when it was not scheduled`)
          break
        case "InputDelivered":
          check(!scheduled.has(event.input.id), "fires-once", `${event.input.id} was delivered before it fired`)
          break
        case "InputSettled":
          if (scheduled.delete(event.id))
            check(event.settlement._tag === "Withdrawn", "fires-once", `${event.id} ended before its time`)
          this.recurred.delete(event.id)
          break
        case "Noticed":
          if (this.hasHook) unheard.add(event.notice.id)
          break
        case "ReplyOwed":
          unheard.add(event.id)
          break
        case "NoticeDelivered":
          check(!unheard.has(event.id), "notices-arrive", `${event.id} is stored as delivered, and was not`)
          break
        case "Deleted":
          scheduled.clear()
          this.recurred.clear()
          unheard.clear()
          break
        default:
      }
    }
  }

  /** To hear one again is no fault. */
  heard(id: string): void {
    const [oldest] = this.unheard
    if (this.unheard.delete(id)) this.check(id === oldest, "notices-arrive", `${id} came before ${oldest}`)
  }

  /** However many times it has missed, it gets one turn, and is next due at its first time after now. */
  private recur(event: Extract<SessionEvent, { _tag: "InputRecurred" }>, { events, at }: Commit): void {
    const { id, user } = event.input
    const holds = (condition: boolean, what: string) => this.check(condition, "recurs-on-time", `${id} ${what}`)
    holds(at >= (this.scheduled.get(id) ?? Infinity), "fired when it was not due")
    holds(event.at === nextAfter(at, event.recurs.cron), `is next due ${event.at - at} ms after it fired`)
    const turns = events
      .slice(events.indexOf(event))
      .flatMap((one) => (one._tag === "InputDelivered" ? [one.input] : []))
    holds(turns.length === 1, `got ${turns.length} turns at once`)
    holds(
      turns.every((turn) => turn.scheduled && turn.user === user),
      "got a turn in another's name",
    )
    this.scheduled.set(id, event.at)
    this.recurred.add(id)
  }
}
