/** What a person's message does to the objective and its todos. */
import type { ObjectiveFacts, ObjectiveMove } from "../domain/rules.js"

export const objectiveMove = ({ intent, rule, unsure, delivery, busy }: ObjectiveFacts): ObjectiveMove => {
  switch (intent) {
    case "pure_continue":
      return unsure ? "keep" : "resume"
    case "mixed_continue":
      // An amendment to work under way, or text that no rule understood, is no wish to go back to something older.
      return busy || unsure || rule === "default" ? "keep" : "resume"
    case "new_request":
      return unsure ? "mute" : "park"
    case "redirect":
      return delivery === "steer" || delivery === "queue" ? "park" : "retire"
  }
}
