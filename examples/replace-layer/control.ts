/** A `SessionControl` for a team that says "belay that" to call work off. Every other rule stays as it is. */
import { Layer } from "effect"
import { SessionControl } from "keelson/engine"

export const control = Layer.succeed(SessionControl, {
  ...SessionControl.defaults,
  intent: (text, session) =>
    /^\s*belay that\b/i.test(text)
      ? { intent: "redirect", rule: "crew/belay" }
      : SessionControl.defaults.intent(text, session),
})
