/** A simulator that cannot fail proves nothing. Each bug here is planted by replacing one layer. */
import { expect, it } from "@effect/vitest"
import { Effect, Layer, Schedule } from "effect"
import { Recovery, RetryPolicy, RunState, SessionControl } from "keelson/engine"
import { playStory, simulate } from "keelson/testing"

const control = (change) => ({
  engine: { control: Layer.succeed(SessionControl, { ...SessionControl.defaults, ...change }) },
})
const recovery = (change) => ({ engine: { recovery: Layer.succeed(Recovery, { ...Recovery.defaults, ...change }) } })
const appends = (append) => ({ journal: (disk) => ({ ...disk, append: (given) => append(disk, given) }) })
const storing = (change) =>
  appends((disk, given) => disk.append({ ...given, commit: { ...given.commit, events: change(given.commit.events) } }))
const rewriting = (tag, change) =>
  storing((events) => events.map((event) => (event._tag === tag ? change(event) : event)))
const doubling = (matches) =>
  storing((events) => events.flatMap((event) => (matches(event) ? [event, event] : [event])))

const everyoneElseIsGone = Layer.effect(
  RunState,
  Effect.map(RunState.make, (runState) => ({ ...runState, ownership: () => Effect.succeed({ _tag: "Gone" }) })),
)
const retriesEverything = Layer.effect(
  RetryPolicy,
  RetryPolicy.useSync((policy) => ({ ...policy, schedule: Schedule.recurs(3) })),
).pipe(Layer.provide(RetryPolicy.layer))
const leaksATimer = Layer.effect(Recovery, Effect.as(Effect.forkDetach(Effect.sleep("900 days")), Recovery.defaults))
const reminderLast = (view) => [
  ...SessionControl.defaults.render({ ...view, reminder: undefined }),
  ...(view.reminder ? [{ role: "user", content: [{ type: "text", text: view.reminder }] }] : []),
]

const bugs = [
  ["recovery repeats every tool", "unsafe-at-most-once", recovery({ mayRepeat: () => true })],
  ["recovery serves no run", "everything-settles", recovery({ serves: () => false })],
  ["a live owner is taken for dead", "one-owner", { engine: { runState: everyoneElseIsGone } }],
  ["a redirect keeps the old todos", "nothing-retired", control({ objective: () => "keep" })],
  ["a reminder follows the person's message", "newest-last", { seed: 28, ...control({ render: reminderLast }) }],
  ["a message holds nothing", "read-before-write", { engine: { control: SessionControl.layerWith({ holds: false }) } }],
  [
    "the journal doubles verdicts",
    "judged-once",
    storing((events) => [...events, ...events.filter(({ _tag }) => _tag === "Judged")]),
  ],
  ["a spent quota is retried", "retries-only-what-can-recover", { engine: { retryPolicy: retriesEverything } }],
  ["a layer leaves a timer behind", "nothing-left", { engine: { recovery: leaksATimer } }],
  [
    "a queued prompt is acknowledged before it is stored",
    "accepted-is-stored",
    appends((disk, given) =>
      given.commit.events.some(({ outcome }) => outcome === "Queued")
        ? Effect.as(Effect.forkDetach(Effect.delay(disk.append(given), 50)), 0)
        : disk.append(given),
    ),
  ],
  [
    "the journal loses todos",
    "replay-equals-live",
    // A snapshot would often show the loss first.
    {
      journal: (disk) => ({
        ...storing((events) => events.filter(({ _tag }) => _tag !== "TodosWritten")).journal(disk),
        snapshots: undefined,
      }),
    },
  ],
  [
    "a snapshot comes back with a wrong count",
    "snapshot-equals-replay",
    {
      journal: (disk) => {
        const load = (id) => Effect.map(disk.snapshots.load(id), (text) => text?.replace('"messages":', '"messages":1'))
        return { ...disk, snapshots: { ...disk.snapshots, load } }
      },
    },
  ],
  [
    "the journal doubles notices",
    "one-ending",
    storing((events) => [...events, ...events.filter(({ _tag }) => _tag === "Noticed")]),
  ],
  [
    "the journal doubles settlements",
    "settles-once",
    storing((events) => [...events, ...events.filter(({ _tag }) => _tag === "InputSettled")]),
  ],
  [
    "the journal doubles results",
    "one-result",
    storing((events) => [...events, ...events.filter(({ _tag }) => _tag === "ToolFinished")]),
  ],
  [
    "a list ignores its tenant",
    "tenants-apart",
    { journal: (disk) => ({ ...disk, list: (query) => disk.list({ ...query, tenant: undefined }) }) },
  ],
  [
    "a refusal is stored as an approval",
    "unapproved-never-runs",
    rewriting("CallResolved", (event) => (event.outcome === "refused" ? { ...event, outcome: "approved" } : event)),
  ],
  [
    "the approved input is changed before the call runs",
    "approved-runs-once",
    rewriting("CallResolved", (event) => (event.input && Object.assign(event.input, { cents: 1 }), event)),
  ],
  ["the journal doubles outcomes", "outcome-once", doubling(({ _tag }) => _tag === "CallResolved")],
  [
    "the model is not told what a rewind left done",
    "effects-stay-in-view",
    {
      seed: 105,
      ...control({
        render: (view) =>
          SessionControl.defaults.render({ ...view, messages: view.messages.filter(({ info }) => !info.stays) }),
      }),
    },
  ],
  ["a timer fires twice", "fires-once", doubling(({ _tag }) => _tag === "InputDue")],
  [
    "a timer fires early",
    "fires-once",
    appends((disk, given) =>
      given.commit.events.some(({ _tag }) => _tag === "InputDue")
        ? disk.append({ ...given, commit: { ...given.commit, at: 0 } })
        : disk.append(given),
    ),
  ],
  [
    "a notice is marked as delivered when it is made",
    "notices-arrive",
    storing((events) => [
      ...events,
      ...events.filter(({ owed }) => owed).map(({ notice }) => ({ _tag: "NoticeDelivered", id: notice.id })),
    ]),
  ],
] as const

for (const [bug, invariant, setup] of bugs) {
  it.effect(`it catches that ${bug}, with a seed and a short story that each replay it`, () =>
    Effect.gen(function* () {
      const failure = yield* Effect.flip(simulate({ ...setup, runs: 500 }))
      expect(failure.invariant).toBe(invariant)
      expect(failure.story.length).toBeLessThan(12)
      expect(failure.message).toContain(`Seed ${failure.seed} `)
      const again = { ...setup, seed: failure.seed }
      expect((yield* Effect.flip(simulate(again))).message).toBe(failure.message)
      expect((yield* Effect.flip(playStory(failure.story, again))).message).toBe(failure.message)
    }),
  )
}

/** A workflow reads its operations from the journal each time its body runs again. */
const reading = (change) => ({
  journal: (disk) => ({
    ...disk,
    read: (id, range) =>
      Effect.map(disk.read(id, range), (commits) =>
        commits.map((commit) => ({ ...commit, events: change(commit.events) })),
      ),
  }),
})
const forgetting = (matches) => reading((events) => events.filter((event) => !matches(event)))
let reads = 0
const isGo = ({ _tag, name }) => _tag === "OperationEnded" && name === "go"

const order = [
  { do: "prompt", intent: "new_request" },
  { do: "model-calls", tools: ["order"] },
  { do: "signal" },
] as const
const restart = [{ do: "crash" }, { do: "start" }] as const

const workflowBugs = [
  [
    "an operation begins twice",
    "once-at-most-once",
    doubling(({ _tag, name }) => _tag === "OperationBegan" && name === "mail"),
    [{ do: "tool-ends" }, ...restart],
  ],
  ["an outcome is forgotten", "finished-stays-finished", forgetting(({ name }) => name === "reserve"), []],
  [
    "an undo is skipped",
    "undone-in-order",
    reading((events) => events.map((event) => (event.name === "label" ? { ...event, undoable: undefined } : event))),
    [{ do: "abort" }],
  ],
  ["a signal is read twice", "signal-once", doubling(isGo), []],
  [
    "a signal's id counts twice",
    "signal-once",
    doubling(({ _tag }) => _tag === "Signalled"),
    [{ do: "signal", again: true }],
  ],
  [
    "a replay has the loser end first",
    "race-keeps-winner",
    reading((events) => events.map((event) => (isGo(event) && ++reads > 1 ? { ...event, name: "late" } : event))),
    restart,
  ],
] as const

const catches = (invariant, setup, story) =>
  Effect.gen(function* () {
    yield* playStory(story)
    expect((yield* Effect.flip(playStory(story, setup))).message).toContain(`breaks ${invariant}:`)
  })

for (const [bug, invariant, setup, rest] of workflowBugs)
  it.effect(`in a workflow, it catches that ${bug}`, () => catches(invariant, setup, [...order, ...rest]))

const ask = { do: "prompt", intent: "new_request" } as const
const replied = [ask, { do: "model-calls", tools: ["refund"] }, { do: "append" }, ask] as const
const retried = [ask, { do: "model-fails", fault: "quota" }, { do: "retry" }] as const
const missed = [
  { do: "recur", every: "minute" },
  { do: "crash" },
  { do: "wait", ms: 600_000 },
  { do: "start" },
] as const
const shared = { do: "share", users: ["bob"] } as const
const unshared = [shared, { do: "recur", every: "hour", user: "bob" }, { do: "share", users: [] }] as const

const hostingBugs = [
  ["a reply is stored twice", "reply-stands-in", doubling(({ _tag }) => _tag === "Appended"), replied],
  [
    "the model is not shown a reply",
    "reply-stands-in",
    control({
      render: (view) =>
        SessionControl.defaults.render({ ...view, messages: view.messages.filter(({ info }) => !info.author) }),
    }),
    replied,
  ],
  ["a retry forgets its input", "retry-resumes", rewriting("TurnRetried", (event) => ({ ...event, ids: [] })), retried],
  [
    "a recurring prompt makes up for the times that it missed",
    "recurs-on-time",
    rewriting("InputRecurred", (event) => ({ ...event, at: event.at - 540_000 })),
    missed,
  ],
  [
    "a user's prompt outlives their share",
    "unshared-is-out",
    storing((events) => events.filter(({ _tag }) => _tag !== "InputSettled")),
    unshared,
  ],
  [
    "a share does not reach a subagent",
    "unshared-is-out",
    { journal: (disk) => ({ ...disk, children: () => Effect.succeed([]) }) },
    [ask, { do: "model-calls", tools: ["task"] }, shared],
  ],
] as const

for (const [bug, invariant, setup, story] of hostingBugs)
  it.effect(`it catches that ${bug}`, () => catches(invariant, setup, story))
