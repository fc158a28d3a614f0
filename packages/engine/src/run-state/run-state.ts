/** The layer that says who owns a run, and how a run looks from outside. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Latch from "effect/Latch"
import * as Layer from "effect/Layer"
import type { Status } from "keelson/protocol"
import { overriding } from "../domain/shapes.js"
import type { Run } from "../domain/state.js"
import type { Waiting } from "../domain/waits.js"
import { Presence } from "../ports/presence.js"
import { buildInNoContext } from "./async-context.js"
import { HostReady } from "./host-ready.js"

export type Ownership =
  | { readonly _tag: "Mine" }
  | { readonly _tag: "Elsewhere"; readonly owner: string }
  /** Another node of a cluster has the run, or will take it. Commands are committed here, and it hears of them. */
  | {
      readonly _tag: "Peer"
      /** Whether the owner has died, though its run cannot be taken here or yet. It will then stop no work itself. */
      readonly hasDied?: Effect.Effect<boolean> | undefined
    }
  | { readonly _tag: "Gone"; readonly lastSeen?: number | undefined }

const status = (run: Run | undefined, waiting: Waiting | undefined): Status => {
  if (!run) return { type: "idle" }
  const phase = run.step?.phase
  if (phase?._tag === "Waiting") {
    const message = run.failures.at(-1)?.failure.message ?? ""
    const retry = { type: "retry", attempt: run.failures.length, message, next: phase.next } as const
    return phase.parked ? { ...retry, parked: true } : retry
  }
  return waiting ? { type: "busy", waiting } : { type: "busy" }
}

export class RunState extends Context.Service<
  RunState,
  {
    /** The name under which this engine owns runs. */
    readonly self: string
    /**
     * `owner` is the one that the journal names, if any. Only a run whose owner is `Gone` can be taken. `anywhere`
     * says that the node whose turn it is has left the run, so that any other may take it.
     */
    ownership(sessionID: string, owner: string | undefined, anywhere?: boolean): Effect.Effect<Ownership>
    status(run: Run | undefined, waiting: Waiting | undefined): Status
    /** Other owners whose runs `ownership` is sure to leave to them, so that recovery need not look at those. */
    readonly liveOwners?: (() => ReadonlyArray<string>) | undefined
  }
>()("keelson/RunState") {
  static readonly make: Effect.Effect<RunState["Service"], never, Presence> = Presence.useSync((presence) => ({
    self: presence.self,
    status,
    ownership: (_sessionID, owner) => {
      if (owner === presence.self) return Effect.succeed({ _tag: "Mine" })
      if (owner === undefined) return Effect.succeed({ _tag: "Gone" })
      return Effect.map(presence.check(owner), (liveness) =>
        liveness.alive ? { _tag: "Elsewhere", owner } : { _tag: "Gone", lastSeen: liveness.lastSeen },
      )
    },
  }))

  /** The same engine, which recovers and runs nothing until `ready` opens. It is built in no caller's async context. */
  static readonly startWhen = <A, E, R>(ready: Latch.Latch, engine: Layer.Layer<A, E, R>): Layer.Layer<A, E, R> =>
    buildInNoContext(Layer.provide(engine, Layer.succeed(HostReady, ready)))

  /** The rules that need no `Presence`. Who owns a run comes from `make`. */
  static readonly defaults: Pick<RunState["Service"], "status"> = { status }

  /** Replaces some rules, and keeps the others of `make`. */
  static readonly layerWith = (
    rules: Partial<Omit<RunState["Service"], "self">>,
  ): Layer.Layer<RunState, never, Presence> =>
    Layer.effect(
      RunState,
      Effect.map(RunState.make, (usual) =>
        overriding<RunState["Service"]>("RunState", { liveOwners: undefined, ...usual }, rules),
      ),
    )

  static readonly layer: Layer.Layer<RunState, never, Presence> = Layer.effect(RunState, RunState.make)
}
