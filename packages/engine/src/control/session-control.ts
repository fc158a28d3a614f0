/** The layer that keeps the model on what the user wants now. Every method is a pure function. */
import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Layer from "effect/Layer"
import * as Schema from "effect/Schema"
import { Intent } from "keelson/protocol"
import { type AiSdkModel, isModel } from "../ai-sdk/model.js"
import { type ControlRules, isSureContinue, type Judge } from "../domain/rules.js"
import { bag, callback, check, duration, kind, modelRef, type Shape } from "../domain/shapes.js"
import { afterReply, openingReminder } from "./after-reply.js"
import { makeIntentRules } from "./intent/classify.js"
import type { Phrase } from "./intent/phrases.js"
import { askJudge, toJudge } from "./judge.js"
import { objectiveMove } from "./objective.js"
import { render } from "./render.js"

export interface ControlOptions {
  /** Read before the built-in rules, wherever one stands as a clause of its own. */
  readonly phrases?: ReadonlyArray<Phrase> | undefined
  /** With `false`, no message holds a call. */
  readonly holds?: boolean | undefined
  /** How long a message waits behind a running call before the model reads it. Ten seconds unless given. */
  readonly patience?: Duration.Input | undefined
  /** Decides where the rules are unsure. There is none unless it is given. */
  readonly judge?: Judge | AiSdkModel | false | undefined
}

export const controlShapes: Record<keyof ControlOptions, Shape> = {
  phrases: Schema.Array(bag<Phrase>({ phrase: Schema.NonEmptyString, intent: Intent }, ["phrase", "intent"])),
  holds: Schema.Boolean,
  patience: duration,
  judge: Schema.Union([Schema.Literal(false), callback, kind("a model", isModel), modelRef]),
}

/** Most messages are no objection, so it must not read as a refusal. */
const held =
  "Not run yet: a new message from the user came first. Nothing failed. Read it, then make this call again if it is still wanted."

const make = ({ phrases = [], holds = true, patience = "10 seconds", judge }: ControlOptions): ControlRules => ({
  intent: makeIntentRules(phrases),
  judge: judge ? toJudge(judge) : undefined,
  holdsCalls: (reading) => holds && !isSureContinue(reading),
  patienceMs: Duration.toMillis(patience),
  heldResult: ({ readOnly }) => (readOnly ? undefined : held),
  objective: objectiveMove,
  openingReminder,
  afterReply,
  render,
})

export class SessionControl extends Context.Service<SessionControl, ControlRules>()("keelson/SessionControl") {
  /** Spread this to replace one rule and keep the others. */
  static readonly defaults: SessionControl["Service"] = make({})

  static readonly layerWith = (options: ControlOptions): Layer.Layer<SessionControl> => {
    check("options", bag<ControlOptions>(controlShapes), options)
    return Layer.sync(SessionControl, () => make(options))
  }

  static readonly layer: Layer.Layer<SessionControl> = Layer.succeed(SessionControl, SessionControl.defaults)

  /** Asks a judge as the engine does, with the same five seconds. Use it to measure one. */
  static readonly askJudge = askJudge
}
