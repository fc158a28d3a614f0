import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { crashEverywhere } from "keelson/testing"

const prompt = (intent = "new_request", delivery?) => ({ do: "prompt", intent, delivery })
const calls = (...tools) => ({ do: "model-calls", tools })
const fails = (fault) => ({ do: "model-fails", fault })
const says = { do: "model-says" }
const toolEnds = { do: "tool-ends" }

const scenarios = {
  "a tool turn": [prompt(), calls("pay", "look"), toolEnds, toolEnds, says],
  "a steer and a queue": [prompt(), prompt("mixed_continue"), prompt("new_request", "queue"), says, says, says],
  "a redirect in a tool": [
    prompt(),
    calls("todowrite", "pay"),
    prompt("redirect"),
    says,
    prompt("pure_continue"),
    says,
  ],
  "an abort that keeps the queue": [
    prompt(),
    prompt("new_request", "queue"),
    calls("pay"),
    { do: "abort", keepQueue: true },
  ],
  "a retry and a failure": [
    prompt(),
    fails("rate-limit"),
    prompt("mixed_continue"),
    { do: "wait", ms: 6_000 },
    fails("quota"),
  ],
  "a permission and a question": [prompt(), calls("deploy", "question"), { do: "answer", reply: "always" }, toolEnds],
  "a shell line, with a steer and another behind it": [
    { do: "shell" },
    prompt("mixed_continue"),
    { do: "shell" },
    toolEnds,
    says,
    toolEnds,
    prompt(),
    says,
  ],
  "a subagent": [prompt(), calls("task"), calls("pay"), toolEnds, says, says],
  "a background subagent": [prompt(), calls("background-task"), says, says, says],
  "a redirect above a subagent": [prompt(), calls("background-task", "task"), calls("pay"), prompt("redirect"), says],
  "an approval that comes after a new message": [
    prompt(),
    calls("refund"),
    prompt(),
    says,
    { do: "resolve", edits: true },
    toolEnds,
    says,
  ],
  "an expiry, a scheduled prompt and a failing hook": [
    prompt(),
    calls("expiring-outside"),
    { do: "schedule", ms: 5_000 },
    { do: "hook-fails", times: 1 },
    { do: "wait", ms: 6_000 },
  ],
  "a person's reply past an approval": [prompt(), calls("refund"), { do: "append" }, { do: "resolve" }, toolEnds, says],
  "a failed turn that is retried": [prompt(), calls("pay"), toolEnds, fails("quota"), { do: "retry" }, says],
  "a recurring prompt whose user loses their share": [
    { do: "share", users: ["bob"] },
    { do: "recur", every: "minute", user: "bob" },
    { do: "wait", ms: 600_000 },
    calls("task"),
    { do: "share", users: [] },
  ],
  "a fork": [prompt(), says, { do: "fork" }, { ...prompt(), which: 2 }, says],
  "a compaction": [prompt(), says, prompt(), fails("overflow"), says, says],
}

for (const [name, story] of Object.entries(scenarios)) {
  it.effect(`${name} survives a crash on either side of every commit, and another during recovery`, () =>
    Effect.gen(function* () {
      const { runs, crashes } = yield* crashEverywhere(story)
      expect(crashes).toBeGreaterThan(runs * 1.3)
    }),
  )
}
