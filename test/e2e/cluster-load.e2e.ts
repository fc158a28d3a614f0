/** What a node reads from the database while others work, counted in rows on the wire. */
import { expect, it } from "@effect/vitest"
import { Context, Effect, Layer, Stream } from "effect"
import { Cluster } from "keelson/cluster"
import { Engine, Models, Sessions } from "keelson/engine"
import { Postgres } from "keelson/postgres"
import { hang, say, ScriptedModel } from "keelson/testing"
import { afterAll } from "vitest"
import { makeCable } from "./cable.js"
import { freePort } from "./free-port.js"
import { startPostgres } from "./postgres.js"

const postgres = await startPostgres()
afterAll(postgres.dispose)

const setUp = Effect.fnUntraced(function* (reply) {
  const url = yield* Effect.promise(postgres.createDatabase)
  const model = yield* ScriptedModel.make({ steps: [], otherwise: reply })
  return { url, model, models: Models.layer(model), cable: yield* Effect.promise(() => makeCable(url)) }
})
const build = (layer) => Effect.map(Layer.build(Layer.fresh(layer)), Context.get(Sessions))
const create = (sessions, count, options = {}) =>
  Effect.replicateEffect(sessions.create({ title: "load", ...options }), count, { concurrency: 8 })

it.live("an engine reads the commits that its subscribers watch, in order, and few others", () =>
  Effect.gen(function* () {
    const { url, models, cable } = yield* setUp(say("done"))
    const engine = (url) => build(Engine.layer({ models, storage: Postgres.layer({ url }) }))
    const [worker, watcher] = [yield* engine(url), yield* engine(cable.url)]
    const others = yield* create(worker, 20, { tenant: "globex" })
    const [[alone], [ofTenant]] = [yield* create(worker, 1), yield* create(worker, 1, { tenant: 'acme "é"' })]
    const watches = [{ sessionID: alone.id }, { tenant: 'acme "é"' }]
    const streams = yield* Effect.forEach([worker, watcher], (on) =>
      Effect.forEach(watches, (one) => on.subscribe(one)),
    )
    const before = cable.rows.length
    for (const { id } of [...others, alone, ...others, ofTenant, ...others]) yield* worker.prompt(id, { text: "go" })
    for (const { id } of [alone, ofTenant]) yield* worker.remove(id)

    const cursors = (events) =>
      events.pipe(
        Stream.takeUntil(({ type }) => type === "session.deleted"),
        Stream.filter(({ type, cursor }) => cursor && type !== "server.connected"),
        Stream.map(({ cursor }) => cursor),
        Stream.runCollect,
      )
    const [near, far] = yield* Effect.forEach(streams, (each) => Effect.forEach(each, cursors))
    expect(far).toEqual(near)
    expect(far[0].length).toBeGreaterThan(4)
    // Of 120 commits. The look that an engine takes every five seconds may meet one before its headline.
    const needless = cable.rows
      .slice(before)
      .filter((row) => row.includes('"_tag"') && others.some(({ id }) => row.includes(id)))
    expect(needless.length).toBeLessThan(20)
  }),
)

it.live("no node reads the busy sessions of a live owner", () =>
  Effect.gen(function* () {
    const { model, models, cable } = yield* setUp(hang())
    const join = () =>
      build(Cluster.layer({ database: cable.url, listen: { host: "127.0.0.1", port: freePort() }, models }))
    const [a, b] = [yield* join(), yield* join()]
    const busy = yield* create(a, 30)
    for (const { id } of busy) yield* b.promptAsync(id, { text: "go" })
    yield* model.called(30)
    // A schedule fires at a node's look, and the nodes sweep as often as they look.
    const letSweepsPass = Effect.fnUntraced(function* (call) {
      yield* a.schedule((yield* a.create({ title: "timer" })).id, { text: "wake" }, { at: Date.now() + 2_000 })
      yield* model.called(call)
    })
    yield* letSweepsPass(31)
    const before = cable.rows.length
    yield* letSweepsPass(32)
    expect(cable.rows.slice(before).filter((row) => busy.some(({ id }) => row.includes(id)))).toEqual([])
  }),
)
