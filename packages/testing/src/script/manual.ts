/** A reply and a tool that stay open until the test finishes them, so that it can act at any point in between. */
import type * as Cause from "effect/Cause"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Queue from "effect/Queue"
import * as Stream from "effect/Stream"
import type { ModelEvent, ModelRequest, ProviderFault, ToolContext, ToolError, ToolOptions } from "keelson/engine"
import { Tool } from "keelson/engine"
import type { Failure } from "keelson/protocol"

export interface ManualReply {
  readonly request: ModelRequest
  /** Streams these events, and leaves the reply open. */
  readonly write: (...events: ReadonlyArray<ModelEvent>) => Effect.Effect<void>
  /** Streams these events, and ends the stream. A whole reply's last event is a `finish`. */
  readonly end: (...events: ReadonlyArray<ModelEvent>) => Effect.Effect<void>
  readonly fail: (fault: ProviderFault | Failure) => Effect.Effect<void>
  /** Waits until the caller has let go of the stream, for whatever reason. */
  readonly closed: Effect.Effect<void>
}

export const manualStream = (
  request: ModelRequest,
  take: (reply: ManualReply) => Effect.Effect<unknown>,
  onEnd: () => void,
): Stream.Stream<ModelEvent, ProviderFault | Failure> =>
  Stream.callback(
    Effect.fnUntraced(function* (out: Queue.Queue<ModelEvent, ProviderFault | Failure | Cause.Done>) {
      const closed = yield* Deferred.make<void>()
      yield* Effect.addFinalizer(() => Deferred.succeed(closed, undefined))
      const ending = (last: Effect.Effect<unknown>) => Effect.andThen(Effect.sync(onEnd), Effect.asVoid(last))
      yield* take({
        request,
        write: (...events) => Effect.asVoid(Queue.offerAll(out, events)),
        end: (...events) => ending(Effect.andThen(Queue.offerAll(out, events), Queue.end(out))),
        fail: (fault) => ending(Queue.fail(out, fault)),
        closed: Deferred.await(closed),
      })
    }),
  )

export interface ManualRun<Input> {
  readonly name: string
  readonly input: Input
  readonly context: ToolContext
  readonly finish: (output: string) => Effect.Effect<void>
  readonly fail: (error: ToolError) => Effect.Effect<void>
  /** Waits until the run is over, whether it finished or was interrupted. */
  readonly ended: Effect.Effect<void>
}

/** A tool that hands each of its runs to the test. */
export const manualTool = <Input>(
  options: Omit<ToolOptions<Input>, "run">,
  take: (run: ManualRun<Input>) => Effect.Effect<unknown>,
): Tool =>
  Tool.make({
    ...options,
    run: Effect.fnUntraced(function* (input: Input, context: ToolContext) {
      const result = yield* Deferred.make<string, ToolError>()
      const ended = yield* Deferred.make<void>()
      const handed = take({
        name: options.name,
        input,
        context,
        finish: (output) => Effect.asVoid(Deferred.succeed(result, output)),
        fail: (error) => Effect.asVoid(Deferred.fail(result, error)),
        ended: Deferred.await(ended),
      })
      return yield* Effect.ensuring(Effect.andThen(handed, Deferred.await(result)), Deferred.succeed(ended, undefined))
    }),
  })
