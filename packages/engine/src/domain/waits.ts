/** The kinds of wait, and the rules of each. */
import type { DeferredCall, PermissionRequest, QuestionRequest, Status } from "keelson/protocol"

/** The operations of a workflow that are nothing but a wait, each with its kind. The stored events take their names from here. */
export const waitOfOperation = { sleep: "timer", waitFor: "signal" } as const

type Operation = keyof typeof waitOfOperation
type PlainWait = { [Name in Operation]: { readonly kind: (typeof waitOfOperation)[Name] } }[Operation]

/** A call waits under one id, from its start to its answer. */
export type Wait = {
  readonly id: string
  readonly partID: string
  readonly expiresAt?: number | undefined
  /** Set when its end is that of one operation of a workflow, and not the call's. */
  readonly operation?: { readonly name: string; readonly part?: string | undefined } | undefined
} & (
  | PlainWait
  | ({ readonly kind: "permission"; readonly request: PermissionRequest } & Asked)
  | ({ readonly kind: "question"; readonly request: QuestionRequest } & Asked)
  | { readonly kind: "approval"; readonly request: DeferredCall; readonly withDefaults?: boolean | undefined }
  | { readonly kind: "result"; readonly request: DeferredCall }
  /** Its id is that of the child's input. One that is `cancelled` has no call, and stays until the child has stopped. */
  | { readonly kind: "task"; readonly sessionID: string; readonly background: boolean; readonly cancelled: boolean }
)

/** Whom a run waits for, as its status says. */
export type Waiting = NonNullable<Extract<Status, { type: "busy" }>["waiting"]>

interface Asked {
  readonly key: string
  /** Whether the journal finds it by its id. */
  readonly named?: boolean | undefined
}

export type WaitOf<Kind extends Wait["kind"]> = Extract<Wait, { readonly kind: Kind }>

interface WaitRule {
  /** What a session's status says while its step waits for this. */
  readonly shows?: Waiting
  /**
   * What a message does to the call. A person's `dismisses` it, as they have moved on. Any `passes` it, so that the
   * model answers meanwhile. Otherwise the message `waits` behind it, as behind a running call.
   */
  readonly onMessage: "dismisses" | "passes" | "waits"
  /** Whether a session that only waits for this may leave memory. */
  readonly sleeps: boolean
  /** The error with which its call ends when its time is up. */
  readonly expired?: string
  /** What a workflow is given in place of that, if not `undefined`. */
  readonly atExpiry?: unknown
}

const rules: Readonly<Record<Wait["kind"], WaitRule>> = {
  permission: { shows: "permission", onMessage: "dismisses", sleeps: true },
  question: { shows: "question", onMessage: "dismisses", sleeps: true },
  approval: {
    shows: "approval",
    onMessage: "passes",
    sleeps: true,
    expired: "Not run. The request for approval expired.",
    atExpiry: { approved: false, expired: true },
  },
  result: { shows: "result", onMessage: "passes", sleeps: true, expired: "The call expired with no result." },
  timer: { shows: "timer", onMessage: "passes", sleeps: true },
  signal: { shows: "signal", onMessage: "passes", sleeps: true },
  // Its end is looked for by the engine that has the parent.
  task: { onMessage: "waits", sleeps: false },
}

export const ruleOf = ({ kind }: Wait): WaitRule => rules[kind]
