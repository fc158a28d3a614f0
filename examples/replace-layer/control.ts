/** A `SessionControl` for a team that says "belay that" to call work off. Every other rule stays as it is. */
import { SessionControl } from "keelson/engine"

export const control = SessionControl.layerWith({ phrases: [{ phrase: "belay that", intent: "redirect" }] })
