import { expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { Tool } from "keelson/engine"
import { makeWorld, refusal } from "./world.js"

const rule = (pattern, action, permission = "run") => ({ permission, pattern, action })
const run = Tool.make({
  name: "run",
  description: "",
  input: Schema.Struct({ line: Schema.String }),
  access: ({ line }) => Effect.succeed([{ permission: "run", patterns: line.split("; "), unsure: line.includes("$") }]),
  run: () => Effect.succeed("ran"),
})
const question = Tool.make({
  name: "question",
  description: "",
  input: Schema.Struct({}),
  repeatable: true,
  run: (_, { ask }) => Effect.map(ask([{ question: "Which?", header: "Pick", options: [] }]), String),
})
const given = (...permission) => ({ tools: [run, question], permission })

it.effect("every pattern must be allowed, the last rule wins, and a denial lets the run go on", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld(given(rule("*", "deny"), rule("git *", "allow"), rule("git push *", "deny")))
    yield* w.send("work")
    yield* w.call(...["git", "git log; git status", "git log; rm x", "git push"].map((line) => ["run", { line }]))
    expect((yield* w.nextCall).request.messages.at(-1).content.map(({ isError }) => isError)).toEqual([
      false,
      false,
      true,
      true,
    ])
  }),
)

it.effect("what a tool cannot tell is asked, unless everything is allowed", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld(given(rule("rm *", "deny")))
    yield* w.send("work")
    yield* w.call(["run", { line: "$cmd x" }])
    expect((yield* w.hear("permission.asked")).always).toEqual([])
    yield* w.sessions.abort(w.id)
    yield* w.sessions.update(w.id, { permission: [rule("*", "allow")] })
    yield* w.send("work")
    yield* w.call(["run", { line: "$cmd x" }])
    expect((yield* w.nextCall).last).toBe("run → ran")
  }),
)

it.effect("once is once, always is remembered, and a rejection ends the run with no notice of its ending", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld(given(rule("*", "ask")))
    const outcome = yield* w.send("work")
    for (const [line, reply] of [["ls *", "once"], ["ls *", "always"], ["ls *"], ["ls -la", "reject"]]) {
      yield* w.call(["run", { line }])
      if (!reply) continue
      const { id } = yield* w.hear("permission.asked")
      expect(yield* w.sessions.status(w.id)).toEqual({ type: "busy", waiting: "permission" })
      yield* w.sessions.replyPermission(id, reply)
      expect(yield* refusal(w.sessions.replyPermission(id, reply))).toBe("NotFound")
    }
    expect(yield* w.ending(outcome)).toEqual({ _tag: "Aborted", reason: "rejected" })
    yield* w.idle
    expect(w.count("session.notice")).toBe(3)
  }),
)

it.effect("a person's new message dismisses the request, as that call's error", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld(given(rule("*", "ask")))
    yield* w.send("work")
    yield* w.call(["run", { line: "ls" }])
    yield* w.hear("permission.asked")
    yield* w.send("also be careful")
    expect((yield* w.nextCall).texts.slice(-2)).toEqual([expect.stringContaining("Dismissed"), "also be careful"])
    expect((yield* w.sessions.requests()).permissions).toEqual([])
  }),
)

it.effect("a question outlives a restart, and takes one answer for each", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld(given())
    yield* w.send("work")
    yield* w.call(["question"])
    const { id } = yield* w.hear("question.asked")
    yield* w.crash
    const { sessions } = yield* w.start()
    expect(yield* refusal(sessions.replyQuestion(id, []))).toBe("InvalidInput")
    yield* sessions.replyQuestion(id, [["B"]])
    expect((yield* w.nextCall).last).toBe("question → B")
  }),
)

it.effect("a rejection with words runs no more of the reply, and goes on with them as the person's message", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld(given(rule("rm *", "ask")))
    const outcome = yield* w.send("work")
    yield* w.call(["run", { line: "rm a" }], ["run", { line: "ls" }])
    yield* w.sessions.replyPermission((yield* w.hear("permission.asked")).id, "reject", "move it to the bin")
    expect((yield* w.hear("permission.replied")).reply).toBe("reject")
    const { request } = yield* w.say("moved")
    expect(request.messages.slice(-2)).toMatchObject([
      { content: [{ output: expect.stringContaining("refused") }, { output: expect.stringContaining("Dismissed") }] },
      { role: "user", content: [{ text: "move it to the bin" }] },
    ])
    expect((yield* w.ending(outcome))._tag).toBe("Answered")
  }),
)

it.effect("a rejection with only blanks for words ends the run", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld(given(rule("*", "ask")))
    const outcome = yield* w.send("work")
    yield* w.call(["run", { line: "ls" }])
    yield* w.sessions.replyPermission((yield* w.hear("permission.asked")).id, "reject", " \n")
    expect(yield* w.ending(outcome)).toEqual({ _tag: "Aborted", reason: "rejected" })
  }),
)
