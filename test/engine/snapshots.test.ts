/** What a cold load reads, counted at a real journal, and that a snapshot never changes what a session does. */
import { hash } from "node:crypto"
import { readFileSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { Effect, Layer, Queue, Stream } from "effect"
import { TestClock } from "effect/testing"
import { Journal, Presence, rebuildSnapshot } from "keelson/engine"
import { foldedBy } from "../../packages/engine/src/store/snapshot.js"
import { open, scratchCopy, scratchPath, tamper } from "../store/scratch.js"
import { makeWorld } from "./world.js"

const picture = { type: "file", mime: "image/png", url: `data:image/png;base64,${"A".repeat(100_000)}` }

const makeSession = Effect.fnUntraced(function* () {
  const path = yield* scratchPath
  const { journal } = yield* open(path)
  const saves = yield* Queue.unbounded()
  const read = { commits: 0 }
  const storageWith = (snapshots) =>
    Layer.merge(
      Presence.layerAlone,
      Layer.succeed(Journal, {
        ...journal,
        snapshots,
        changes: Stream.never,
        read: (id, range) =>
          Effect.tap(journal.read(id, range), (commits) => Effect.sync(() => (read.commits += commits.length))),
      }),
    )
  const save = (snapshot) => Effect.tap(journal.snapshots.save(snapshot), Queue.offer(saves, snapshot))
  const w = yield* makeWorld({ storage: storageWith({ ...journal.snapshots, save }) })

  const turns = Effect.fnUntraced(function* (count) {
    for (let n = 0; n < count; n++) {
      const sent = yield* w.send(`question ${n}`)
      yield* w.say(`answer ${n}`)
      yield* w.ending(sent)
    }
  })
  const compact = Effect.all([w.sessions.compact(w.id), w.say("the summary")], { concurrency: 2 })
  /** The commits that a new engine reads to load the session, and what it then shows the model. */
  const cold = Effect.fnUntraced(function* (id = w.id, load = (sessionID) => journal.snapshots.load(sessionID)) {
    const { sessions, shutDown } = yield* w.start({ storage: storageWith({ load, save: () => Effect.void }) })
    read.commits = 0
    const { messageID } = yield* sessions.promptAsync(id, { text: "and now?" })
    const commits = read.commits
    const { request } = yield* w.say("done")
    yield* sessions.settled(id, messageID)
    yield* sessions.rewind(id, { before: messageID })
    yield* shutDown
    return { commits, shown: request.messages }
  })
  const replayed = (id = w.id) => cold(id, () => Effect.undefined)
  const saved = Effect.andThen(TestClock.adjust("1 second"), Queue.take(saves))
  return { ...w, path, journal, saves, turns, compact, cold, replayed, saved }
})

it.effect("a cold load reads only what came after the snapshot, and shows the model what replay does", () =>
  Effect.gen(function* () {
    const w = yield* makeSession()
    yield* w.turns(40)
    yield* w.saved
    yield* w.turns(1)
    const [fast, slow] = [yield* w.cold(), yield* w.replayed()]
    expect(fast.commits).toBeLessThan(6)
    expect(slow.commits).toBeGreaterThan(80)
    expect(fast.shown).toEqual(slow.shown)
  }),
)

it.effect("a short session saves none, and a shutdown saves one that is due", () =>
  Effect.gen(function* () {
    const w = yield* makeSession()
    yield* w.turns(10)
    yield* TestClock.adjust("5 seconds")
    yield* w.turns(30)
    expect(yield* Queue.size(w.saves)).toBe(0)
    yield* w.shutDown
    expect((yield* w.cold()).commits).toBe(1)
  }),
)

it.effect("long messages are not stored a second time", () =>
  Effect.gen(function* () {
    const w = yield* makeSession()
    for (let n = 0; n < 70; n++) yield* w.send("long ".repeat(400), { noReply: true })
    yield* w.shutDown
    expect(yield* Queue.size(w.saves)).toBe(0)
  }),
)

it.effect("a summary brings one at once, so what it replaced is never read again", () =>
  Effect.gen(function* () {
    const w = yield* makeSession()
    yield* w.sessions.promptAsync(w.id, { parts: [picture], noReply: true })
    yield* w.turns(3)
    yield* w.compact
    expect((yield* w.saved).text).not.toContain("answer 0")
    const [fast, slow] = [yield* w.cold(), yield* w.replayed()]
    expect(fast).toEqual({ commits: 1, shown: slow.shown })
  }),
)

it.effect("pictures and long results stay out of it, and are read from their commits", () =>
  Effect.gen(function* () {
    const w = yield* makeSession()
    const sent = yield* w.sessions.promptAsync(w.id, { parts: [picture] })
    yield* w.call(["echo", { text: "long ".repeat(8000) }])
    yield* w.say("seen")
    yield* w.ending(sent)
    yield* w.turns(32)
    const { text } = yield* w.saved
    expect(text).not.toMatch(/AAAA|long long/)
    const [fast, slow] = [yield* w.cold(), yield* w.replayed()]
    expect(fast.commits).toBeLessThan(12)
    expect(JSON.stringify(fast.shown)).toContain("long long")
    expect(fast.shown).toEqual(slow.shown)
  }),
)

it.effect("a rewind past a summary outdates it, and brings the next", () =>
  Effect.gen(function* () {
    const w = yield* makeSession()
    yield* w.turns(3)
    const { messages } = yield* w.sessions.messages(w.id)
    yield* w.compact
    const old = yield* w.saved
    yield* w.sessions.rewind(w.id, { before: messages[4].info.id })
    expect((yield* w.saved).text).toBe(yield* rebuildSnapshot(w.journal, w.id))
    const [fresh, stale] = [yield* w.cold(), yield* w.cold(w.id, () => Effect.succeed(old.text))]
    expect(fresh.commits).toBe(1)
    expect(fresh.shown).toHaveLength(5)
    expect(stale.shown).toEqual(fresh.shown)
  }),
)

it.effect.each(["fork", "import"])("a %s gets one of its own", (kind) =>
  Effect.gen(function* () {
    const w = yield* makeSession()
    yield* w.turns(3)
    yield* w.compact
    yield* w.saved
    const data = yield* w.sessions.export(w.id)
    const { id } =
      kind === "fork"
        ? yield* w.sessions.fork(w.id)
        : (yield* w.sessions.import({ ...data, info: { ...data.info, id: "ses_copy" } })).info
    expect((yield* w.saved).sessionID).toBe(id)
    const [fast, slow] = [yield* w.cold(id), yield* w.replayed(id)]
    expect(fast).toEqual({ commits: 1, shown: slow.shown })
  }),
)

const faults = {
  "is cut short": (text) => text.slice(0, -20),
  "was written by other code": (text) => text.replace(foldedBy, "0.0.1/other"),
  "is ahead of the journal": (text) => text.replace(/"state":\{"seq":/, "$&9"),
  "is of another history": (text) => text.replace(/"at":\d+/, '"at":7'),
  "is another session's": (text) => text.replaceAll("ses_", "ses_x"),
}

it.effect.each(Object.keys(faults))("one that %s means replay", (fault) =>
  Effect.gen(function* () {
    const w = yield* makeSession()
    yield* w.turns(3)
    yield* w.compact
    const text = faults[fault]((yield* w.saved).text.replace("the summary", "wrong words"))
    const { shown } = yield* w.cold(w.id, () => Effect.succeed(text))
    expect(JSON.stringify(shown)).toContain("the summary")
  }),
)

it.effect("one that is damaged on disk is none, and is made again by the next load", () =>
  Effect.gen(function* () {
    const w = yield* makeSession()
    yield* w.turns(40)
    const { text } = yield* w.saved
    tamper(w.path, "UPDATE snapshots SET data = unhex(hex(substr(data, 1, 900)) || '0000' || hex(substr(data, 903)))")
    expect(yield* w.journal.snapshots.load(w.id)).toBeUndefined()
    yield* (yield* w.start()).sessions.export(w.id)
    expect((yield* w.saved).text).toBe(text)
    expect(yield* w.journal.snapshots.load(w.id)).toBe(text)
  }),
)

it.effect("snapshots are named for the code that folds them", () =>
  Effect.gen(function* () {
    const { journal } = yield* open(yield* scratchCopy("format-1.db"), true)
    const folds = []
    for (const { sessionID, seq } of yield* journal.since(0, Infinity)) {
      const read = (id, range) => journal.read(id, { ...range, before: seq + 1 })
      folds.push((yield* rebuildSnapshot({ read }, sessionID))?.replace(foldedBy, ""))
    }
    const { version } = JSON.parse(readFileSync("package.json", "utf8"))
    expect(foldedBy, "Set foldedBy to this").toBe(`${version}/${hash("sha256", folds.join()).slice(0, 12)}`)
  }),
)
