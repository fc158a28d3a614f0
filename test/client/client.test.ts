import { expect, it } from "@effect/vitest"
import { Effect, Stream } from "effect"
import { connect, KeelsonClient } from "keelson/client"
import { textOf } from "keelson/protocol"
import { echo } from "../server/harness.js"
import { drain, hurried, serve, until, withSleep } from "./harness.js"

it.live("the plain form sends its password, rejects with tagged errors, and refuses once closed", () =>
  Effect.gen(function* () {
    const { url } = yield* serve({ models: echo }, { password: "pässword" })
    yield* Effect.promise(async () => {
      const client = connect({ url, password: "pässword", directory: "/work" })
      const { id, directory } = await client.create()
      expect(directory).toBe("/work")
      expect((await client.submit(id, "hi")).status.outcome._tag).toBe("Started")
      expect((await client.submit(id, { text: "hi", messageID: "a b" })).status.problem.tag).toBe("InvalidInput")
      await expect(client.rename("ses_none", "x")).rejects.toMatchObject({ _tag: "SessionNotFound" })
      await client.close()
      await expect(client.catalog()).rejects.toMatchObject({ _tag: "Unreachable" })
      expect((await client.submit(id, "late")).status.type).toBe("refused")
    })
    const stranger = yield* KeelsonClient.make({ url })
    const { connection } = yield* until(stranger, (state) => state.connection.type === "reconnecting")
    expect(connection).toMatchObject({ reason: expect.stringContaining("password"), signedOut: true })
  }),
)

it.live("a prompt starts one session, though the reply that names the session is lost", () =>
  Effect.gen(function* () {
    const { url, sessions } = yield* serve({ models: echo })
    let lost = 0
    const lossy = async (target: URL, init: RequestInit) => {
      const response = await fetch(target, init)
      if (init.method === "POST" && lost++ === 0) throw new Error("reply lost")
      return response
    }
    const client = yield* hurried(KeelsonClient.make({ url, fetch: lossy }))
    const { sessionID, status } = yield* client.start("hi")
    expect([status.type, yield* sessions.list({})]).toMatchObject(["accepted", [{ id: sessionID }]])
    expect([...client.getSnapshot().submissions.keys()]).toEqual([sessionID])
  }),
)

it.live("pages through sessions and messages, and opens what the list does not hold", () =>
  Effect.gen(function* () {
    const { url, sessions } = yield* serve({ models: echo })
    const { id } = yield* sessions.create({})
    const texts = Array.from({ length: 230 }, (_, index) => `note ${index}`)
    for (const text of texts) yield* sessions.promptAsync(id, { text, noReply: true })
    yield* Effect.replicateEffect(sessions.create({}), 110)
    const client = yield* KeelsonClient.make({ url })
    expect((yield* until(client, (state) => state.hasMoreSessions)).sessions).toHaveLength(100)
    yield* Effect.forEach([id, "ses/none?"], client.open)
    yield* until(client, ({ views }) => views.get(id).hasEarlier && views.get("ses/none?").type === "not-found")
    const both = [client.loadEarlier(id), client.loadMoreSessions()]
    yield* Effect.all([...both, ...both], { concurrency: "unbounded" })
    expect(client.getSnapshot().views.get(id).messages.map(textOf)).toEqual(texts)
    expect(client.getSnapshot().sessions).toHaveLength(111)
  }),
)

it.live("the server says where a replay ends", () =>
  Effect.gen(function* () {
    const { sessions } = yield* serve({ models: echo })
    const [{ cursor }] = yield* Stream.runCollect(Stream.take(sessions.events(), 1))
    yield* sessions.create({})
    const [connected] = yield* Stream.runCollect(Stream.take(sessions.events({ after: cursor }), 1))
    expect(connected.properties).toEqual({ replayUntil: Number(cursor.split(":").at(-1)) + 1 })
  }),
)

it.live("1,000 opens and closes leave no listener, timer or request behind", () =>
  Effect.gen(function* () {
    const { url, sessions } = yield* serve({ models: echo })
    const { id } = yield* sessions.create({})
    const open = { timers: 0, requests: 0, calls: 0 }
    const counted = withSleep((duration, clock) =>
      Effect.suspend(
        () => (
          open.timers++,
          Effect.ensuring(
            clock.sleep(duration),
            Effect.sync(() => open.timers--),
          )
        ),
      ),
    )
    const counting = (target: URL, init: RequestInit) => {
      open.requests++
      const end = Promise.withResolvers()
      void end.promise.then(() => open.requests--)
      init.signal.addEventListener("abort", end.resolve)
      return fetch(target, init).finally(() => target.pathname === "/event" || end.resolve())
    }
    const make = counted(KeelsonClient.make({ url, fetch: counting }))
    const live = (client) => until(client, ({ connection }) => connection.type === "live")

    yield* Effect.scoped(
      Effect.gen(function* () {
        const client = yield* Effect.tap(make, live)
        yield* drain
        const start = { ...open }
        for (let round = 0; round < 1000; round++) {
          const ready = round % 10 === 0 ? until(client, ({ views }) => views.get(id).type === "ready") : Effect.void
          yield* Effect.scoped(Effect.all([client.subscribe(() => open.calls++), client.open(id), ready]))
        }
        open.calls = 0
        yield* client.rename(id, "Heard by nobody")
        yield* drain
        expect([open, client.getSnapshot().views.size]).toEqual([start, 0])
      }),
    )
    for (let round = 0; round < 1000; round++) yield* Effect.scoped(round % 20 === 0 ? Effect.tap(make, live) : make)
    yield* drain
    expect(open).toEqual({ timers: 0, requests: 0, calls: 0 })
  }),
)
