/** Checks one session's workflows: their operations, their undos, and the signals that they read. */
import type { Commit, SessionEvent } from "keelson/engine"
import { endOfCall } from "./calls.js"
import type { Check } from "./violation.js"

type EventOf<Tag> = Extract<SessionEvent, { readonly _tag: Tag }>

class Flow {
  readonly began = new Map<string, EventOf<"OperationBegan">>()
  readonly ended = new Set<string>()
  readonly ran = new Set<string>()
  /** The finished operations whose undo has not begun, oldest first. */
  readonly undoable: Array<string> = []
  stopped = false
  winner: string | undefined
}

const keyOf = ({ name, part }: { name: string; part?: string | undefined }) => (part ? `${name} (${part})` : name)

export class Workflows {
  /** The `sleep`s and `waitFor`s that have not ended. */
  readonly waits = new Set<EventOf<"OperationBegan">>()
  private readonly flows = new Map<string, Flow>()
  /** No two signals have one value, unless they have one id. */
  private readonly signals = new Map<unknown, "unread" | "read">()
  private readonly check: Check
  private readonly ofSession: (sessionID: string) => Workflows | undefined

  constructor(check: Check, ofSession: Workflows["ofSession"]) {
    this.ofSession = ofSession
    this.check = check
  }

  record({ events }: Commit): void {
    for (const event of events) {
      if (event._tag === "OperationBegan") this.begin(event)
      if (event._tag === "OperationEnded") this.end(event)
      if (event._tag === "WorkflowStopped") this.stop(event)
      if (event._tag === "Deleted") this.waits.clear()
      if (event._tag === "Signalled" && event.key) {
        this.check(!this.signals.has(event.value), "signal-once", `${String(event.value)} counted twice`)
        this.signals.set(event.value, "unread")
      }
      const ended = endOfCall(event)
      if (!ended) continue
      for (const wait of this.waits) if (wait.partID === ended.id) this.waits.delete(wait)
      const left = ended.succeeded ? [] : (this.flows.get(ended.id)?.undoable ?? [])
      this.check(left.length === 0, "undone-in-order", `${ended.id} failed, and did not undo ${left.join(", ")}`)
    }
  }

  /** An effect or an undo has really begun. An owner that was taken for dead may not know what has finished since. */
  ran(id: string, operation: { name: string; part: string | undefined }, repeatable: boolean, isStale: boolean): void {
    const [{ began, ended, ran }, key] = [this.flow(id), keyOf(operation)]
    const invariant = operation.part === "undo" ? "undone-in-order" : "once-at-most-once"
    this.check(began.has(key), invariant, `${key} ran before its start was stored`)
    this.check(isStale || !ended.has(key), "finished-stays-finished", `${key} ran after it had finished`)
    this.check(repeatable || !ran.has(key), invariant, `${key} ran twice`)
    ran.add(key)
  }

  raced(id: string, winner: string): void {
    const flow = this.flow(id)
    flow.winner ??= winner
    this.check(flow.winner === winner, "race-keeps-winner", `${flow.winner} won, and on a replay ${winner} did`)
  }

  private flow(id: string): Flow {
    const flow = this.flows.get(id) ?? new Flow()
    this.flows.set(id, flow)
    return flow
  }

  /** A rewind undoes a subagent's workflow from the session above, so both sessions keep one account of it. */
  private stop({ id, rewound }: EventOf<"WorkflowStopped">): void {
    const below = rewound?.ranIn && this.ofSession(rewound.ranIn)
    if (below) this.flows.set(id, below.flow(id))
    this.flow(id).stopped = true
  }

  private begin(event: EventOf<"OperationBegan">): void {
    const [{ began, ended, undoable, stopped }, key] = [this.flow(event.partID), keyOf(event)]
    if (event.kind === "undo") {
      this.check(stopped, "undone-in-order", `${event.name} was undone in a call that goes on`)
      this.check(undoable.pop() === event.name, "undone-in-order", `${event.name} was undone out of turn`)
    }
    this.check(!ended.has(key), "finished-stays-finished", `${key} began after it had finished`)
    this.check(!began.has(key), "once-at-most-once", `${key} began twice`)
    began.set(key, event)
    if (event.kind === "sleep" || event.kind === "waitFor") this.waits.add(event)
  }

  private end(event: EventOf<"OperationEnded">): void {
    const [{ began, ended, undoable }, key] = [this.flow(event.partID), keyOf(event)]
    const [start, { outcome }] = [began.get(key), event]
    if (event.signalled && outcome._tag === "Value" && this.signals.has(outcome.value)) {
      this.check(this.signals.get(outcome.value) === "unread", "signal-once", `${String(outcome.value)} was read twice`)
      this.signals.set(outcome.value, "read")
    }
    this.check(!ended.has(key), "finished-stays-finished", `${key} finished twice`)
    ended.add(key)
    if (start) this.waits.delete(start)
    if (start?.undoable && outcome._tag === "Value") undoable.push(event.name)
  }
}
