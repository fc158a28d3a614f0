import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { main, makeWorld, other, refusal, spentQuota } from "./world.js"

it.effect("an idle session starts, reads as busy at once, and answers", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const outcome = yield* w.send("write the parser")
    expect(outcome).toMatchObject({ _tag: "Started", intent: "new_request", agent: "build", model: main })
    expect(yield* w.sessions.status(w.id)).toEqual({ type: "busy" })
    expect((yield* w.journal.findInput(outcome.messageID)).seq).toBe(outcome.seq)
    yield* w.say("done")
    expect((yield* w.ending(outcome))._tag).toBe("Answered")
    expect(yield* w.transcript()).toEqual(["user: write the parser", "assistant: done"])
    expect((yield* w.sessions.get(w.id)).title).toBe("write the parser")
  }),
)

it.effect("a run cannot end without a steered input", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("write the parser")
    const first = yield* w.nextCall
    const steered = yield* w.send("also add tests")
    expect(steered._tag).toBe("Steered")
    yield* first.say("parser written")
    expect((yield* w.say("tests added")).last).toBe("also add tests")
    expect((yield* w.ending(steered))._tag).toBe("Answered")
    yield* w.idle
    expect(w.count("session.notice")).toBe(1)
  }),
)

it.effect("queued inputs get their own turns in order, with no idle or notice between", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("one")
    const queued = [yield* w.send("two", { delivery: "queue" }), yield* w.send("three", { delivery: "queue" })]
    expect(queued.map(({ _tag }) => _tag)).toEqual(["Queued", "Queued"])
    expect(yield* w.transcript()).not.toContain("user: two")
    for (const text of ["one", "two", "three"]) expect((yield* w.say(`did ${text}`)).last).toBe(text)
    yield* w.idle
    expect([w.count("input.settled"), w.count("session.notice")]).toEqual([3, 1])
  }),
)

it.effect("a queued input can be edited and withdrawn until its turn comes", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("one")
    const [two, three] = [yield* w.send("two", { delivery: "queue" }), yield* w.send("three", { delivery: "queue" })]
    yield* w.sessions.editQueued(w.id, three.messageID, { text: "third" })
    yield* w.sessions.withdraw(w.id, two.messageID)
    expect(yield* w.ending(two)).toEqual({ _tag: "Withdrawn" })
    yield* w.say("ok")
    expect((yield* w.nextCall).last).toBe("third")
    expect(yield* refusal(w.sessions.withdraw(w.id, three.messageID))).toBe("NotFound")
  }),
)

it.effect("a failure settles the delivered inputs and holds the queue until a person continues", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const started = yield* w.send("one")
    const steered = yield* w.send("also this")
    yield* w.send("two", { delivery: "queue" })
    yield* w.fail(spentQuota())
    expect([(yield* w.ending(started))._tag, (yield* w.ending(steered))._tag]).toEqual(["Failed", "Failed"])
    expect(yield* w.sessions.queue(w.id)).toMatchObject({ held: true, inputs: [{ parts: [{ text: "two" }] }] })
    yield* w.send("continue")
    yield* w.say("ok")
    expect((yield* w.nextCall).last).toBe("two")
  }),
)

it.effect("abort settles every waiting input, unless told to keep the queue", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    for (const keepQueue of [false, true]) {
      const started = yield* w.send("one")
      const queued = yield* w.send("two", { delivery: "queue" })
      expect(yield* w.sessions.abort(w.id, { keepQueue })).toBe(true)
      expect((yield* w.ending(started))._tag).toBe("Aborted")
      expect((yield* w.sessions.input(w.id, queued.messageID)).settlement?._tag).toBe(keepQueue ? undefined : "Aborted")
    }
  }),
)

it.effect("noReply is stored for the next turn, and starts and stops nothing", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    expect(yield* w.send("stop everything", { noReply: true })).toMatchObject({ _tag: "Recorded", intent: "redirect" })
    expect(yield* w.sessions.status(w.id)).toEqual({ type: "idle" })
    yield* w.send("now answer")
    expect((yield* w.nextCall).texts).toEqual(["stop everything", "now answer"])
    const recorded = yield* w.send("stop everything", { noReply: true })
    expect((yield* w.sessions.status(w.id)).type).toBe("busy")
    expect(yield* refusal(w.ending(recorded))).toBe("NotFound")
  }),
)

it.effect("a resent prompt is a duplicate that carries the first outcome", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const send = w.send("hello", { messageID: "key-1", delivery: "if_idle" })
    const outcomes = yield* Effect.all([send, send, send], { concurrency: 3 })
    expect(outcomes.map(({ _tag }) => _tag)).toEqual(["Started", "Duplicate", "Duplicate"])
    expect(outcomes[1].first).toEqual(outcomes[0])
    yield* w.say("hi")
    yield* w.idle
    const turn = yield* w.sessions.prompt(w.id, { text: "hello", messageID: "key-1" })
    expect(turn.message.parts).toMatchObject([{ text: "hi" }])
    expect(yield* w.unansweredCalls).toBe(0)
  }),
)

it.effect("a refusal names its cause and stores nothing", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ limits: { waitingInputs: 2, requestBytes: 100 } })
    const elsewhere = yield* w.sessions.create()
    yield* w.send("one", { messageID: "used" })
    yield* w.send("also two")
    const before = yield* w.journal.position
    const cyclic = { self: {} }
    cyclic.self = cyclic
    const cases = [
      [w.sessions.promptAsync("ses_none", { text: "hi" }), "SessionNotFound", "ses_none"],
      [w.send("hi", { agent: "nobody" }), "UnknownAgent", "nobody"],
      [w.send("hi", { model: { providerID: "a", modelID: "b" } }), "UnknownModel", "a/b"],
      [w.send(" "), "InvalidInput", "parts"],
      [w.send("hi", { delivery: "later" }), "InvalidInput", "delivery"],
      [w.send("hi", { messageID: "a\r\nb" }), "InvalidInput", "messageID"],
      [w.send("hi", { parts: [{ type: "text", text: "x", metadata: cyclic }] }), "InvalidInput", "metadata"],
      [w.send("else", { messageID: "used" }), "MessageIDReused", "other content"],
      [w.sessions.promptAsync(elsewhere.id, { text: "one", messageID: "used" }), "MessageIDReused", "another session"],
      [w.send("hi", { delivery: "if_idle" }), "SessionBusy", w.id],
      [w.send("好".repeat(34)), "TooLarge", "100"],
      [w.send("also three"), "InboxFull", "2"],
      [w.sessions.create({ directory: "relative" }), "InvalidInput", "directory"],
    ]
    for (const [attempt, _tag, cause] of cases) {
      const error = yield* Effect.flip(attempt)
      expect([error._tag, error.message]).toEqual([_tag, expect.stringContaining(cause)])
    }
    expect(yield* w.journal.position).toBe(before)
    expect((yield* w.send("stop"))._tag).toBe("Redirected")
  }),
)

it.effect("a storage fault is no acceptance, and the run in flight carries on when it clears", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const started = yield* w.send("one")
    w.disk.works = false
    expect(yield* refusal(w.send("also two"))).toBe("StorageUnavailable")
    yield* w.say("done")
    yield* TestClock.adjust("1 minute")
    w.disk.works = true
    yield* TestClock.adjust("1 second")
    expect((yield* w.ending(started))._tag).toBe("Answered")
    expect(yield* w.transcript()).toEqual(["user: one", "assistant: done"])
  }),
)

it.effect("a reply that waits for storage holds up no shutdown, and the next engine asks again", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const started = yield* w.send("one")
    w.disk.works = false
    yield* w.say("lost")
    yield* TestClock.adjust("1 minute")
    yield* w.shutDown
    const { sessions } = yield* w.start()
    yield* w.say("done")
    expect((yield* w.ending(started, sessions))._tag).toBe("Answered")
    expect((yield* w.transcript(sessions)).at(-1)).toBe("assistant: done")
  }),
)

it.effect("an abort that is stored before a waiting reply drops that reply", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const started = yield* w.send("one")
    w.disk.works = false
    yield* w.call(["pay"])
    yield* TestClock.adjust("1 minute")
    w.disk.works = true
    yield* w.sessions.abort(w.id)
    yield* TestClock.adjust("1 minute")
    expect([(yield* w.ending(started))._tag, yield* w.unfinishedRuns]).toEqual(["Aborted", 0])
  }),
)

it.effect("agent and model each stay, across a restart too", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("a", { agent: "plan", noReply: true })
    yield* w.send("b", { model: other, noReply: true })
    yield* w.shutDown
    const { sessions } = yield* w.start()
    expect(yield* sessions.promptAsync(w.id, { text: "c" })).toMatchObject({ agent: "plan", model: other })
    expect((yield* w.nextCall).modelID).toBe("other")
  }),
)

it.effect("pages follow the journal, never the ids, and join up to the whole transcript", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    for (const messageID of ["z", "m", "a"]) {
      yield* w.send(`question ${messageID}`, { messageID })
      const call = yield* w.nextCall
      yield* w.send("an aside", { noReply: true })
      yield* call.say(`answer ${messageID}`)
      yield* w.idle
    }
    const { messages } = yield* w.sessions.messages(w.id)
    const times = messages.map(({ info }) => info.time.created)
    expect(times).toEqual([...new Set(times)].toSorted((a, b) => a - b))
    for (const limit of [1, 2, 4, 9]) {
      let page = yield* w.sessions.messages(w.id, { limit })
      const joined = [...page.messages]
      while (page.next) {
        page = yield* w.sessions.messages(w.id, { limit, before: page.next })
        joined.unshift(...page.messages)
      }
      expect(joined).toEqual(messages)
    }
  }),
)

it.effect("a redirect does not release a held queue", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("one")
    yield* w.send("two", { delivery: "queue" })
    yield* w.fail(spentQuota())
    yield* w.idle
    yield* w.send("stop")
    yield* w.say("stopped")
    yield* w.idle
    expect((yield* w.sessions.queue(w.id)).held).toBe(true)
  }),
)

it.effect("a held queue is released without a message, and only once", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("one")
    for (const text of ["two", "three"]) yield* w.send(text, { delivery: "queue" })
    expect(yield* w.sessions.releaseQueue(w.id)).toBe(false)
    yield* w.fail(spentQuota())
    yield* w.idle
    expect([yield* w.sessions.releaseQueue(w.id), yield* w.sessions.releaseQueue(w.id)]).toEqual([true, false])
    for (const text of ["two", "three"]) expect((yield* w.say("ok")).last).toBe(text)
    expect(yield* w.sessions.queue(w.id)).toEqual({ held: false, inputs: [] })
  }),
)
