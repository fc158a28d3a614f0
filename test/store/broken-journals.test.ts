import { assert, it } from "@effect/vitest"
import { Effect, Fiber, Stream } from "effect"
import { TestClock } from "effect/testing"
import { Journal, MemoryJournal } from "keelson/engine"
import { journalSuite, sharedJournalSuite } from "../../packages/testing/src/journal/suite.js"

const rewriting = (change) => (sound) => ({
  append: (append) => sound.append(JSON.parse(JSON.stringify(append), (key, value) => change(value, key))),
})
const rewritingText = (change) => rewriting((value) => (typeof value === "string" ? change(value) : value))

const flaws: Array<[string, RegExp, (sound) => object]> = [
  ["cuts text at a NUL", /any text unchanged/, rewritingText((text) => text.split("\0")[0])],
  ["mends lone surrogates", /any text unchanged/, rewritingText((text) => text.toWellFormed())],
  ["cuts long text", /16 MB/, rewritingText((text) => text.slice(0, 65_535))],
  [
    "loses a field of the head",
    /every field.*head\(a\)\.workspace is nothing, but should be "\/workspace"/,
    rewriting((value, key) => (key === "workspace" ? undefined : value)),
  ],
  [
    "sorts keys",
    /order of an object's keys/,
    rewriting((value, key) => (key === "metadata" ? { a: value.a, ...value } : value)),
  ],
  [
    "ignores the case of ids",
    /differ only in case/,
    (sound) => ({ findInput: (id) => sound.findInput(id.toLowerCase()) }),
  ],
  [
    "checks the seq before its transaction",
    /race for one seq/,
    (sound) => ({
      append: Effect.fnUntraced(function* (append) {
        const next = Effect.map(sound.head(append.commit.sessionID), (head) => (head?.seq ?? 0) + 1)
        if ((yield* next) !== append.commit.seq) return yield* sound.append(append)
        yield* Effect.yieldNow
        return yield* sound.append({ ...append, commit: { ...append.commit, seq: yield* next } })
      }),
    }),
  ],
  [
    "shows a position before a lower one",
    /visible in ascending order/,
    (sound) => {
      const hidden = new Set()
      const commitSlowly = Effect.fnUntraced(function* (position) {
        hidden.add(position)
        for (let turn = 0; turn < position % 3; turn++) yield* Effect.yieldNow
        hidden.delete(position)
      })
      return {
        append: (append) => Effect.tap(sound.append(append), commitSlowly),
        since: (...range) => Effect.map(sound.since(...range), (all) => all.filter((c) => !hidden.has(c.position))),
      }
    },
  ],
  [
    "keeps a removed session",
    /only its tombstone/,
    (sound) => ({
      remove: (commit) => Effect.flatMap(sound.head("a"), (head) => sound.append({ commit, head, inputs: [] })),
    }),
  ],
  [
    "limits a list before it filters",
    /every filter/,
    (sound) => ({
      list: (query) =>
        Effect.zipWith(sound.list({ limit: query.limit }), sound.list(query), (page, all) =>
          query.after ? all : all.filter((head) => page.includes(head)),
        ),
    }),
  ],
  [
    "throws on a conflict",
    /refuses a stale.*a call failed with/,
    (sound) => ({ append: (append) => Effect.orDie(sound.append(append)) }),
  ],
]

for (const [flaw, complaint, spoil] of flaws) {
  it.effect(`the suite catches a journal that ${flaw}`, () =>
    Effect.gen(function* () {
      const messages = []
      for (const { run } of journalSuite) {
        const sound = yield* MemoryJournal.make
        yield* Effect.provideService(run, Journal, { ...sound, ...spoil(sound) }).pipe(
          Effect.catchTag("JournalViolation", ({ message }) => Effect.succeed(messages.push(message))),
        )
      }
      assert.match(messages.join("\n"), complaint)
    }),
  )
}

it.effect("the shared suite catches a journal that tells of changes only once", () =>
  Effect.gen(function* () {
    const sound = yield* MemoryJournal.make
    const { run } = sharedJournalSuite.find(({ name }) => name.startsWith("changes"))
    const changes = Stream.concat(Stream.succeed(undefined), Stream.never)
    const running = yield* Effect.forkChild(Effect.flip(run(sound, { ...sound, changes })))
    yield* TestClock.adjust("10 seconds")
    assert.include((yield* Fiber.join(running)).message, "heard of within 10 seconds")
  }),
)
