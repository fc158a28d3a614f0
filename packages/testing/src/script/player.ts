/** Plays a script, whatever carries its replies: records each call, keeps the gates, and holds the test to the script. */
import * as Data from "effect/Data"
import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { Lanes } from "./lanes.js"
import { type ScriptedRequest, unpairedCall } from "./request.js"
import { type Beat, beatsOf, fail, flawInStep, type Script } from "./script.js"

/** What happened is not what the script says. It is raised as a defect, as a failed assertion is. */
export class ScriptViolation extends Data.TaggedError("ScriptViolation")<{ readonly problems: ReadonlyArray<string> }> {
  override get message(): string {
    return this.problems.join("\n")
  }
}

export const violation = (...problems: ReadonlyArray<string>): Effect.Effect<never> =>
  Effect.die(new ScriptViolation({ problems }))

/** A test's hold on a script that is playing. Calls count from 1, across all conversations. */
export interface ScriptControls<Request> {
  readonly requests: ReadonlyArray<Request>
  /** Waits for the nth call, and gives it. */
  called(n: number): Effect.Effect<Request>
  /** Waits until the caller has given up on the nth call. */
  cancelled(n: number): Effect.Effect<void>
  /** Opens a gate for good, whether or not a reply has reached it. */
  open(gate: string): Effect.Effect<void>
  /** What would fail the test if it ended now: broken rules, then unused steps. */
  problems(): ReadonlyArray<string>
}

type Ending = "ended" | "cancelled"

export interface Playback {
  readonly n: number
  readonly beats: ReadonlyArray<Beat>
  /** Only the first ending counts. */
  readonly end: (ending: Ending) => void
}

/** Signals that may be awaited before or after they are given. */
const signals = <Key, Value>() => {
  const all = new Map<Key, Deferred.Deferred<Value>>()
  const at = (key: Key) => {
    const signal = all.get(key) ?? Deferred.makeUnsafe<Value>()
    all.set(key, signal)
    return signal
  }
  return {
    await: (key: Key) => Deferred.await(at(key)),
    give: (key: Key, value: Value) => void Deferred.doneUnsafe(at(key), Exit.succeed(value)),
  }
}

/** Real time that a test has to end by itself, once the script is broken. */
const graceMillis = 1000

export class Player<Request extends ScriptedRequest> {
  readonly #lanes: Lanes<Request>
  readonly #unplayable: Beat["type"]
  readonly #requests: Array<Request> = []
  readonly #violations: Array<string> = []
  readonly #broken = Deferred.makeUnsafe<void>()
  readonly #calls = signals<number, Request>()
  readonly #endings = signals<number, Ending>()
  readonly #gates = signals<string, void>()
  #onViolation = (): void => {}

  /** `unplayable` is the beat that this carrier of replies has no way to play. */
  constructor(script: Script<Request>, unplayable: "manual" | "respond") {
    this.#unplayable = unplayable
    this.#lanes = new Lanes(script)
  }

  readonly controls: ScriptControls<Request> = {
    requests: this.#requests,
    called: (n) => this.#about(n, this.#calls.await(n)),
    cancelled: (n) =>
      Effect.flatMap(this.#about(n, this.#endings.await(n)), (ending) =>
        ending === "cancelled" ? Effect.void : violation(`Call ${n} ran to its end, and was not cancelled.`),
      ),
    open: (name) =>
      this.hasGate(name)
        ? Effect.sync(() => this.#gates.give(name, undefined))
        : violation(`The script has no gate named ${JSON.stringify(name)}.`),
    problems: () => [...this.#violations, ...this.#lanes.unused()],
  }

  /** A computed step may wait at any gate. */
  hasGate(name: string): boolean {
    const { steps, otherwise = [] } = this.#lanes
    return [...steps, otherwise].some(
      (step) => typeof step === "function" || beatsOf(step).some((beat) => beat.type === "gate" && beat.name === name),
    )
  }

  /** Ends a wait as soon as the script is broken, since what it waits for may then never come. */
  guard<A, E, R>(wait: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> {
    const broken = Effect.flatMap(Deferred.await(this.#broken), () => violation(...this.#violations))
    return Effect.raceFirst(broken, wait)
  }

  /** Refuses a flawed script. If `strict`, problems fail the scope, since an engine would swallow a model's defect. */
  readonly supervise = (strict: boolean) =>
    Effect.withFiber((test) => {
      const flaws = this.#lanes.flaws()
      if (flaws.length > 0) return violation(...flaws)
      if (!strict) return Effect.void
      let timer: ReturnType<typeof setTimeout> | undefined
      // The test may be waiting on something of its own, which no guard covers.
      this.#onViolation = () => void (timer ??= setTimeout(() => test.interruptUnsafe(), graceMillis))
      return Effect.addFinalizer((exit) => {
        this.#onViolation = () => {}
        clearTimeout(timer)
        // A test that failed early leaves steps unused, and they would only hide its own error.
        const problems = Exit.isSuccess(exit) ? this.controls.problems() : this.#violations
        return problems.length > 0 ? violation(...problems) : Effect.void
      })
    })

  /** `continued` marks a request whose earlier messages, and so its calls, are kept by the provider. */
  begin(request: Request, from: { readonly sessionID?: string; readonly continued?: boolean }): Playback {
    const n = this.#requests.push(request)
    const unpaired = from.continued ? undefined : unpairedCall(request.messages)
    const chosen = unpaired ? `has an unpaired tool call: ${unpaired}` : this.#choose(request, from.sessionID)
    const beats = typeof chosen === "string" ? [this.#refuse(`Call ${n} ${chosen}.`)] : chosen
    this.#calls.give(n, request)
    return { n, beats, end: (ending) => this.#endings.give(n, ending) }
  }

  /** The time that a beat takes. */
  wait(beat: Beat): Effect.Effect<void> {
    if (beat.type === "delay") return Effect.sleep(beat.millis)
    if (beat.type === "gate") return this.#gates.await(beat.name)
    return beat.type === "hang" ? Effect.never : Effect.void
  }

  #choose(request: Request, sessionID: string | undefined): ReadonlyArray<Beat> | string {
    const step = this.#lanes.take(request, sessionID)
    const last = JSON.stringify(request.last.slice(0, 200))
    if (typeof step === "string") return `goes beyond ${step}. Its last message is ${last}`
    try {
      const beats = beatsOf(typeof step === "function" ? step(request) : step)
      if (beats.some(({ type }) => type === this.#unplayable)) {
        return `got ${this.#unplayable}(), but manual() is for a model in the process, and respond() for FakeProvider`
      }
      const flaw = flawInStep(beats)
      return flaw === undefined ? beats : `got a computed step that is wrong: ${flaw}`
    } catch (error) {
      return `got a computed step that threw: ${String(error)}`
    }
  }

  /** The answer is one that nobody retries. */
  #refuse(problem: string): Beat {
    this.#violations.push(problem)
    Deferred.doneUnsafe(this.#broken, Exit.void)
    this.#onViolation()
    return fail("InvalidRequest", { message: problem })
  }

  #about<A>(n: number, wait: Effect.Effect<A>): Effect.Effect<A> {
    const length = this.#lanes.otherwise ? Infinity : this.#lanes.steps.length
    return Number.isInteger(n) && n >= 1 && n <= length
      ? this.guard(wait)
      : violation(`Call ${n} will never come: calls count from 1, and the script ends at ${length}.`)
  }
}
