/** What long sessions cost, counted in the bytes that pass through a real journal. */
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Context, Effect, Layer, Stream } from "effect"
import { TestClock } from "effect/testing"
import { Journal, Presence } from "keelson/engine"
import { Sqlite } from "keelson/store"
import { directory, makeWorld, refusal } from "./world.js"

const KB = 1024
const bytesOf = (commits) => commits.reduce((sum, { events }) => sum + Buffer.byteLength(JSON.stringify(events)), 0)
const total = (sizes) => sizes.reduce((sum, size) => sum + size, 0)

/** A session of 30 prompts of 100 KB and then 6 small ones. `reads` and `writes` are the sizes of the journal's calls. */
const longSession = Effect.fnUntraced(function* ({ honoursBytes = true } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "keelson-large-"))
  yield* Effect.addFinalizer(() => Effect.sync(() => rmSync(folder, { recursive: true })))
  const stored = Context.get(yield* Layer.build(Sqlite.layer({ path: join(folder, "db") })), Journal)
  const [reads, writes] = [[], []]
  const counted = (read) => Effect.tap(read, (commits) => Effect.sync(() => reads.push(bytesOf(commits))))
  const journal = {
    ...stored,
    changes: Stream.never,
    read: (id, range) => counted(stored.read(id, honoursBytes ? range : { ...range, bytes: undefined })),
    since: (position, limit, bytes) => counted(stored.since(position, limit, honoursBytes ? bytes : undefined)),
    append: (append) =>
      Effect.tap(stored.append(append), () => Effect.sync(() => writes.push(bytesOf([append.commit])))),
  }
  const world = yield* makeWorld({ storage: Layer.merge(Layer.succeed(Journal, journal), Presence.layerAlone) })
  const note = (text) => world.send(text, { noReply: true })
  for (let n = 0; n < 30; n++) yield* note(`${n} `.padEnd(100 * KB, "x"))
  for (let n = 0; n < 6; n++) yield* note(`small ${n}`)
  reads.length = writes.length = 0
  return { ...world, reads, writes, start: world.start, fromStart: `${stored.id}:0` }
})

it.effect.each([false, true])("a cold load reads a bounded page at a time (rewound: %s)", (rewound) =>
  Effect.gen(function* () {
    const w = yield* longSession()
    const { messages } = yield* w.sessions.messages(w.id, { limit: 2 })
    if (rewound) yield* w.sessions.rewind(w.id, { before: messages[0].info.id })
    const { sessions } = yield* w.start()
    w.reads.length = 0
    yield* sessions.update(w.id, { title: "Loaded" })
    expect(total(w.reads)).toBeGreaterThan(3000 * KB)
    expect(Math.max(...w.reads)).toBeLessThan(620 * KB)
  }),
)

it.effect.each([true, false])(
  "a resume is read on demand, in portions (the journal honours bytes: %s)",
  (honoursBytes) =>
    Effect.gen(function* () {
      const w = yield* longSession({ honoursBytes })
      const pull = yield* Stream.toPull(yield* w.sessions.subscribe({ after: w.fromStart }))
      const texts = []
      for (let pulls = 1; texts.length < 36; pulls++) {
        const events = yield* pull
        expect(JSON.stringify(events).length).toBeLessThan(640 * KB)
        if (honoursBytes && pulls === 2) expect(total(w.reads)).toBeLessThan(640 * KB)
        for (const { properties } of events) if (properties.part) texts.push(properties.part.text.slice(0, 7))
      }
      expect(new Set(texts).size).toBe(36)
      expect(texts.at(-1)).toBe("small 5")
    }),
)

it.effect("every kind of event counts against a subscriber, in bytes", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ limits: { subscriberBytes: 64 * KB } })
    const stalled = yield* w.sessions.subscribe()
    // 40,000 characters in all, of three bytes each.
    for (let n = 0; n < 10; n++) yield* w.sessions.create({ directory, metadata: { note: "語".repeat(4000) } })
    expect(yield* refusal(Stream.runDrain(Stream.take(stalled, 2)))).toBe("SubscriberLagged")
  }),
)

it.effect.each(["fork", "import"])("a %s is stored in small commits, and its pages cost what its source's do", (kind) =>
  Effect.gen(function* () {
    const w = yield* longSession()
    const source = yield* w.sessions.export(w.id)
    expect(Math.max(...w.reads)).toBeLessThan(620 * KB)
    const copy =
      kind === "fork"
        ? yield* w.sessions.fork(w.id)
        : (yield* w.sessions.import({ ...source, info: { ...source.info, id: "ses_copy" } })).info
    expect(Math.max(...w.writes)).toBeLessThan(110 * KB)
    expect((yield* w.hear("session.created")).info).toEqual(copy)
    const texts = ({ messages }) => messages.map(({ parts }) => parts[0].text)
    expect(texts(yield* w.sessions.export(copy.id))).toEqual(texts(source))
    const cost = Effect.fnUntraced(function* (id) {
      w.reads.length = 0
      const { next } = yield* w.sessions.messages(id, { limit: 1 })
      yield* w.sessions.messages(id, { limit: 1, before: next })
      return total(w.reads)
    })
    expect(yield* cost(copy.id)).toBeLessThan(2 * (yield* cost(w.id)))
  }),
)

it.effect("a copy that a crash cuts short is never seen, and is removed later", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    for (const text of ["one", "two", "three"]) yield* w.send(text, { noReply: true })
    const source = yield* w.sessions.export(w.id)
    const data = { ...source, info: { ...source.info, id: "ses_copy" } }
    const append = (given) => (given.commit.seq > 2 ? Effect.die("crash") : w.journal.append(given))
    const dying = yield* w.start({
      storage: Layer.merge(Layer.succeed(Journal, { ...w.journal, append }), Presence.layerAlone),
    })
    yield* Effect.exit(dying.sessions.import(data))
    yield* dying.shutDown
    expect(yield* w.journal.read("ses_copy")).toHaveLength(2)

    const { sessions } = w
    expect((yield* sessions.list()).map(({ id }) => id)).toEqual([w.id])
    expect((yield* sessions.activity()).sessions).toEqual([])
    for (const look of [sessions.get, sessions.messages, sessions.snapshot, sessions.export, sessions.fork]) {
      expect(yield* refusal(look("ses_copy"))).toBe("SessionNotFound")
    }
    expect(yield* refusal(sessions.promptAsync("ses_copy", { text: "hi" }))).toBe("SessionNotFound")

    yield* TestClock.adjust("301 seconds")
    yield* w.hear("session.deleted")
    expect(w.heard.filter(({ properties }) => properties.sessionID === "ses_copy")).toHaveLength(1)
    expect(yield* w.journal.head("ses_copy")).toBeUndefined()
    const again = yield* sessions.import(data)
    expect((yield* sessions.messages(again.info.id)).messages).toHaveLength(3)
  }),
)
