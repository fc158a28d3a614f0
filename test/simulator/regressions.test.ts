/** Stories that the simulator found. Each is played under several interleavings. */
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { playStory } from "keelson/testing"
import reminderAfterRedirect from "./stories/reminder-after-redirect.json"

const prompt = { do: "prompt", intent: "new_request" }

const stories = {
  "a request is not mended for a model that a newer prompt has left": [
    prompt,
    { do: "prompt", intent: "pure_continue", otherModel: true },
    { do: "model-fails", fault: "role-order" },
  ],
  "a caller hears of a settlement that another process stored while its own storage was failing": [
    prompt,
    { do: "freeze" },
    { do: "start" },
    { do: "abort", node: 1 },
    { do: "storage-fails", times: 8 },
    { do: "thaw" },
  ],
}

for (const [name, story] of Object.entries(stories)) {
  it.effect(name, () => Effect.forEach([1, 2, 3, 4, 5, 6, 7, 8], (seed) => playStory(story, { seed })))
}

it.effect("a cancelled step cannot pair its reminder with the redirect that cancelled it", () =>
  playStory(reminderAfterRedirect, { seed: 29_816 }),
)
