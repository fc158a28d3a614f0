/** SQLite stores a picture once, apart from the commits that show it. */
import { Database } from "bun:sqlite"
import { randomBytes } from "node:crypto"
import { readFileSync } from "node:fs"
import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Journal, Presence } from "keelson/engine"
import { entry } from "../../packages/testing/src/journal/samples.js"
import { makeWorld, refusal } from "../engine/world.js"
import { open, scratchPath, tamper } from "./scratch.js"

const url = `data:image/png;base64,${randomBytes(900_000).toString("base64")}`
const parts = [{ type: "file", mime: "image/png", url }]
const events = [{ _tag: "ToolNoted", id: "call", metadata: { url } } as const]

const stored = (path) => {
  using db = new Database(path, { readonly: true })
  const sql = `SELECT (SELECT total(length(text)) FROM pieces) AS pictures, (SELECT max(length(events)) FROM commits) AS commit_`
  return db.query<{ pictures: number; commit_: number }, []>(sql).get()
}

it.live("however often it is sent, forked and imported, and it goes with the last session that has it", () =>
  Effect.gen(function* () {
    const path = yield* scratchPath
    const { journal } = yield* open(path)
    const w = yield* makeWorld({ storage: Layer.merge(Layer.succeed(Journal, journal), Presence.layerAlone) })
    for (let n = 0; n < 3; n++) yield* w.sessions.promptAsync(w.id, { parts, noReply: true })
    const fork = yield* w.sessions.fork(w.id)
    const exported = yield* w.sessions.export(w.id)
    const acme = w.sessions.tenant("acme")
    const { info } = yield* acme.import(exported)
    expect(stored(path).pictures).toBe(url.length)
    expect(stored(path).commit_).toBeLessThan(2000)

    for (const id of [w.id, fork.id]) yield* w.sessions.remove(id)
    const { messages } = yield* acme.export(info.id)
    expect(messages.map((message) => message.parts[0].url === url)).toEqual([true, true, true])
    yield* acme.erase()
    expect(stored(path).pictures).toBe(0)
    for (const file of [path, `${path}-wal`]) expect(readFileSync(file).includes(url.slice(500, 540))).toBe(false)
  }),
)

it.live("a commit that conflicts leaves none behind", () =>
  Effect.gen(function* () {
    const path = yield* scratchPath
    const { journal } = yield* open(path)
    expect(yield* refusal(journal.append(entry("a", 2, { events })))).toBe("Conflict")
    yield* journal.append(entry("a", 1))
    expect(stored(path).pictures).toBe(0)
  }),
)

it.live("one that has lost a piece is reported as damage, until it is sent again", () =>
  Effect.gen(function* () {
    const path = yield* scratchPath
    const { journal } = yield* open(path)
    yield* journal.append(entry("a", 1, { events }))
    tamper(path, "DELETE FROM pieces WHERE start > 0")
    expect(yield* refusal(journal.read("a"))).toBe("SessionDamaged")
    yield* journal.append(entry("b", 1, { events }))
    expect((yield* journal.read("a"))[0].events).toEqual(events)
  }),
)
