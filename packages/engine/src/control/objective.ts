/** What a person's message does to the objective and its todos. */
import type { Delivery, Intent } from "keelson/protocol"

export interface ObjectiveFacts {
  readonly intent: Intent
  readonly rule: string
  readonly delivery: Delivery
  /** Whether the message joins or cuts work that is under way. */
  readonly busy: boolean
}

/** `resume` keeps the objective too, unless it has no open todos and a parked one has. */
export type ObjectiveMove = "keep" | "resume" | "park" | "retire"

export const objectiveMove = ({ intent, rule, delivery, busy }: ObjectiveFacts): ObjectiveMove => {
  switch (intent) {
    case "pure_continue":
      return "resume"
    case "mixed_continue":
      // An amendment to work under way, or text that no rule understood, is no wish to go back to something older.
      return busy || rule === "default" ? "keep" : "resume"
    case "new_request":
      return "park"
    case "redirect":
      return delivery === "steer" || delivery === "queue" ? "park" : "retire"
  }
}
