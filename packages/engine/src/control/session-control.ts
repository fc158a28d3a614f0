/** The layer that keeps the model on what the user wants now. Every method is a pure function. */
import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import type { ControlRules } from "../domain/rules.js"
import { afterReply, openingReminder } from "./after-reply.js"
import { classifyIntent } from "./intent/classify.js"
import { objectiveMove } from "./objective.js"
import { render } from "./render.js"

export class SessionControl extends Context.Service<SessionControl, ControlRules>()("keelson/SessionControl") {
  /** Spread this to replace one rule and keep the others. */
  static readonly defaults: SessionControl["Service"] = {
    intent: classifyIntent,
    objective: objectiveMove,
    openingReminder,
    afterReply,
    render,
  }

  static readonly layer: Layer.Layer<SessionControl> = Layer.succeed(SessionControl, SessionControl.defaults)
}
