/** Deals a script's steps to conversations: the main one, and each subagent's. */
import type { ScriptedRequest } from "./request.js"
import { beatsOf, describeStep, flawInStep, type Script, type Step } from "./script.js"

interface Lane<Request> {
  readonly cue: string
  readonly steps: ReadonlyArray<Step<Request>>
  used: number
}

const nameOf = ({ cue }: Lane<never>): string => (cue === "" ? "the script" : `the script for ${JSON.stringify(cue)}`)

const verdictOn = (step: Step<never>): string | undefined => {
  const flaw = typeof step === "function" ? undefined : flawInStep(beatsOf(step))
  return flaw && `is wrong: ${flaw}`
}

export class Lanes<Request extends ScriptedRequest> {
  readonly #main: Lane<Request>
  /** The longest cue first, so that the most specific wins. */
  readonly #subagents: ReadonlyArray<Lane<Request>>
  /** A conversation keeps its lane, even when a summary replaces its first message. */
  readonly #chosen = new Map<string, Lane<Request>>()
  readonly steps: ReadonlyArray<Step<Request>>
  readonly otherwise: Step<Request> | undefined

  constructor(script: Script<Request>) {
    const { steps, subagents = {}, otherwise } = "steps" in script ? script : { steps: script }
    this.otherwise = otherwise
    this.#main = { cue: "", steps, used: 0 }
    this.#subagents = Object.entries(subagents)
      .map(([cue, steps]) => ({ cue, steps, used: 0 }))
      .toSorted((a, b) => b.cue.length - a.cue.length)
    this.steps = this.#all.flatMap((lane) => lane.steps)
  }

  get #all(): ReadonlyArray<Lane<Request>> {
    return [this.#main, ...this.#subagents]
  }

  /** The next step for this request, or the name of the script that has run out. */
  take(request: Request, sessionID: string | undefined): Step<Request> | string {
    const opening = request.messages.find(({ role }) => role === "user")?.text ?? ""
    const conversation = sessionID ?? opening
    // The user's own prompt often holds the words that it passes on to a subagent.
    const first = this.#chosen.size === 0 && this.#main.steps.length > 0
    const cued = first ? undefined : this.#subagents.find(({ cue }) => opening.includes(cue))
    const lane = this.#chosen.get(conversation) ?? cued ?? this.#main
    this.#chosen.set(conversation, lane)
    const { length } = lane.steps
    return (
      lane.steps[lane.used++] ?? this.otherwise ?? `${nameOf(lane)}, which has ${length} step${length === 1 ? "" : "s"}`
    )
  }

  unused(): ReadonlyArray<string> {
    return this.#report((step, used) => (used ? undefined : `was never used: ${describeStep(step)}`))
  }

  flaws(): ReadonlyArray<string> {
    const last = this.otherwise && verdictOn(this.otherwise)
    return [...this.#report(verdictOn), ...(last ? [`The step in "otherwise" ${last}.`] : [])]
  }

  #report(judge: (step: Step<Request>, used: boolean) => string | undefined): ReadonlyArray<string> {
    return this.#all.flatMap((lane) =>
      lane.steps.flatMap((step, index) => {
        const verdict = judge(step, index < lane.used)
        return verdict === undefined ? [] : [`Step ${index + 1} of ${nameOf(lane)} ${verdict}.`]
      }),
    )
  }
}
