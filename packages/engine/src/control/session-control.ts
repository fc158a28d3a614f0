/** The layer that keeps the model on what the user wants now. Every method is a pure function. */
import * as Context from "effect/Context"
import * as Layer from "effect/Layer"
import type { Intent, Todo } from "keelson/protocol"
import type { ModelMessage } from "../ports/models.js"
import { afterReply, type Next, openingReminder, type ReplyFacts } from "./after-reply.js"
import { classifyIntent } from "./intent/classify.js"
import { type ObjectiveFacts, type ObjectiveMove, objectiveMove } from "./objective.js"
import { render, type View } from "./render.js"

export class SessionControl extends Context.Service<
  SessionControl,
  {
    /** What a person's text means for the work in hand, and the name of the rule that says so. */
    intent(text: string, session: { readonly busy: boolean }): { readonly intent: Intent; readonly rule: string }
    objective(facts: ObjectiveFacts): ObjectiveMove
    /** What to tell the model just ahead of a person's new message. */
    openingReminder(intent: Intent, openTodos: ReadonlyArray<Todo>): string | undefined
    afterReply(facts: ReplyFacts): Next
    /** What the model is shown. */
    render(view: View): ReadonlyArray<ModelMessage>
  }
>()("keelson/SessionControl") {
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
