import { isDeepStrictEqual } from "node:util"
import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Schema, Stream } from "effect"
import { KeelsonClient } from "keelson/client"
import { ProviderFault, Tool } from "keelson/engine"
import { hurried, model, serve, turns, until } from "./harness.js"

const seeded = (seed: number) => (below: number) => {
  seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0
  return Math.floor((seed / 2 ** 32) * below)
}

const text = (words: string, type = "text") => words.split(/(?<= )/).map((word) => ({ type, text: word }))
const tool = (name: string, input = {}) => ({ type: "tool-call", callID: "", name, arguments: JSON.stringify(input) })
const finish = { type: "finish", reason: "stop" }
const faulty = (fault) =>
  Stream.concat(Stream.fromArray(text("never to be stored")), Stream.fail(new ProviderFault(fault)))

const replies = [
  () => Stream.make(...text("let me think", "reasoning"), ...text("a plain 回答 of some words"), finish),
  () => Stream.make(...text("short"), finish),
  () => Stream.make(...text("before the call"), tool("edit"), ...text("after the call"), finish),
  () => Stream.make(tool("bash"), finish),
  () => Stream.make(tool("todowrite", { todos: [{ content: "x", status: "completed", priority: "low" }] }), finish),
  () => Stream.concat(Stream.fromArray(text("this one stalls in mid reply")), Stream.never),
  () => faulty({ stage: "stream", status: 529, headers: { "retry-after-ms": "1" } }),
  () => faulty({ stage: "stream", status: 401 }),
]

const edit = (file: string) => ({ output: "", metadata: { filediff: { file, additions: 1, deletions: 0 } } })
const toolsFor = (random) =>
  ["edit", "bash"].map((name) =>
    Tool.make({
      name,
      description: name,
      input: Schema.Struct({}),
      run: () => Effect.sync(() => edit(`f${random(9)}`)),
    }),
  )

/** Cuts, delays and repeats frames, and loses deltas. A stored event is only ever lost with its connection. */
const mangle = (random, weather) => {
  let buffer = ""
  let previous = ""
  return new TransformStream({
    async transform(chunk, controller) {
      const frames = (buffer + chunk).split("\n\n")
      buffer = frames.pop()
      for (const frame of frames) {
        const roll = weather.rough ? random(40) : -1
        await turns(roll === 0 ? 30 : 1)
        if (roll === 1) return controller.error(new Error("reset"))
        // A part's last delta is spared, since nothing could show that it was lost.
        if (roll >= 2 && roll < 8 && /"delta":"[^"]* "/.test(frame)) continue
        controller.enqueue(`${frame}\n\n${roll > 33 ? previous : ""}`)
        previous = `${frame}\n\n`
      }
    },
  })
}

const unreliable = (random, weather) => async (url: URL, init: RequestInit) => {
  const roll = weather.rough ? random(12) : -1
  if (roll === 0) throw new Error("request lost")
  if (roll === 1 && url.searchParams.has("after")) url.searchParams.set("after", "another:1")
  if (roll === 2 && url.pathname.endsWith("prompt_async")) await (await fetch(url, init)).text()
  const response = await fetch(url, init)
  if (url.pathname === "/event") {
    const frames = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(mangle(random, weather))
    return new Response(frames.pipeThrough(new TextEncoderStream()))
  }
  const body = await response.text()
  await turns(random(30))
  if (roll === 3) throw new Error("reply lost")
  return new Response(body, response)
}

const plain = (value) =>
  JSON.parse(JSON.stringify(value, (_, part) => (part instanceof Map ? Object.fromEntries(part) : part)))

const shown = (state, ids) =>
  plain({
    sessions: state.sessions ?? null,
    statuses: Object.fromEntries(state.statuses),
    permissions: state.permissions.toSorted((a, b) => a.id.localeCompare(b.id)),
    views: ids.map((id) => state.views.get(id)),
    inputs: ids.map((id) =>
      (state.submissions.get(id) ?? []).filter(({ status }) => status.type !== "refused").map(({ status }) => status),
    ),
  })

const truth = Effect.fnUntraced(function* (sessions, ids, submissions) {
  const view = (id) =>
    Effect.map(
      Effect.all([sessions.snapshot(id), sessions.diff(id), sessions.timeline(id)]),
      ([{ messages, todos, queue, scheduled = [] }, diffs, timeline]) => {
        const outcomes = new Map(
          timeline
            .filter(({ _tag }) => _tag === "Input")
            .map(({ outcome, settlement }) => [outcome.messageID, { type: "accepted", outcome, settlement }]),
        )
        return { type: "ready", messages, hasEarlier: false, todos, queue, scheduled, diffs, outcomes }
      },
    ).pipe(Effect.catchTag("SessionNotFound", () => Effect.succeed({ type: "not-found" })))
  const inputs = (id) =>
    Effect.map(
      Effect.orElseSucceed(sessions.timeline(id), () => []),
      (timeline) =>
        (submissions.get(id) ?? []).flatMap(({ messageID }) =>
          timeline
            .filter((entry) => entry._tag === "Input" && entry.outcome.messageID === messageID)
            .map(({ outcome, settlement }) => ({ type: "accepted", outcome, settlement })),
        ),
    )
  return plain({
    sessions: yield* sessions.list({}),
    statuses: yield* sessions.statuses,
    permissions: (yield* sessions.requests()).permissions.toSorted((a, b) => a.id.localeCompare(b.id)),
    views: yield* Effect.forEach(ids, view),
    inputs: yield* Effect.forEach(ids, inputs),
  })
})

const seeds = Array.from({ length: Number(process.env.SEEDS ?? 12) }, (_, index) => index + 1)

it.live.each(seeds)("a client that has caught up equals the server (seed %i)", (seed) =>
  Effect.gen(function* () {
    const random = seeded(seed * 7919)
    const stream = () =>
      Stream.tap(Stream.rechunk(replies[random(replies.length)](), 1), () => Effect.promise(() => turns(2)))
    const { url, sessions } = yield* serve({ models: { ...model, stream }, tools: toolsFor(random) })
    const ids = (yield* Effect.forEach([1, 2, 3], () => sessions.create({ directory: "/project" }))).map(({ id }) => id)
    const weather = { rough: true }
    const client = yield* hurried(KeelsonClient.make({ url, fetch: unreliable(seeded(seed), weather) }))
    const sending = []

    const submit = (id) =>
      Effect.map(
        Effect.forkScoped(client.submit(id, { text: "go", delivery: ["auto", "queue", "interrupt"][random(3)] })),
        (fiber) => sending.push(fiber),
      )
    const answer = (id) =>
      Effect.flatMap(sessions.requests(id), ({ permissions }) =>
        Effect.forEach(permissions, (request) => sessions.replyPermission(request.id, random(4) ? "once" : "reject")),
      )
    const actions = [
      submit,
      submit,
      answer,
      client.open,
      client.reload,
      (id) => sessions.promptAsync(id, { text: "from another window" }),
      (id) => sessions.abort(id, { keepQueue: random(2) === 0 }),
      (id) => client.rename(id, `Title ${random(99)}`),
      (id) => (random(6) === 0 ? sessions.remove(id) : Effect.void),
    ]
    for (let step = 0; step < 50; step++) {
      yield* Effect.ignore(actions[random(actions.length)](ids[random(3)]))
      yield* Effect.promise(() => turns(random(12)))
      for (const view of client.getSnapshot().views.values()) {
        const messageIDs = (view.messages ?? []).map(({ info }) => info.id)
        expect(new Set(messageIDs).size).toBe(messageIDs.length)
      }
    }
    yield* Effect.forEach(ids, client.open)
    weather.rough = false
    yield* Fiber.joinAll(sending)

    // The server may still be working, so each change of the client's is compared with the server as it is then.
    let expected
    const differs = Effect.fnUntraced(function* (state) {
      expected = yield* truth(sessions, ids, state.submissions)
      return !isDeepStrictEqual(shown(client.getSnapshot(), ids), expected)
    })
    yield* until(client, ({ connection }) => connection.type === "live")
    yield* Effect.timeoutOption(Stream.runForEachWhile(client.changes, differs), process.env.WAIT ?? "30 seconds")
    expect(shown(client.getSnapshot(), ids)).toEqual(expected)
  }),
)
