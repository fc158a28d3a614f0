/** Taking a session back in place, with its files. */
import { existsSync, writeFileSync } from "node:fs"
import { describe, expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { Tool } from "keelson/engine"
import { textOf } from "keelson/protocol"
import { Sqlite } from "keelson/store"
import { withEngine } from "../server/harness.js"
import { secret, workspace } from "../tools/workspace.js"
import { makeWorld, refusal, todo } from "./world.js"

const turn = Effect.fnUntraced(function* (w, text, ...calls) {
  const { messageID } = yield* w.send(text)
  for (const call of calls) yield* w.call(call)
  const { texts } = yield* w.say(`re ${text}`)
  yield* w.idle
  return { before: messageID, texts }
})
const back = (w, { before }) => w.sessions.rewind(w.id, { before })
const task = (extra = {}) => ["task", { description: "look", prompt: "CHILD", subagent_type: "general", ...extra }]

/** The world's own directory is not on disk. */
const fileTools = ({ tool, context: { directory } }) =>
  ["write", "edit"].map(tool).map((real) => ({
    ...real,
    prepare: (input, call) =>
      Effect.map(real.prepare(input, { ...call, directory }), ({ access, run }) => ({
        access,
        run: (context) => run({ ...context, directory }),
      })),
  }))

describe.each(["memory", "SQLite"])("on %s", (kind) => {
  const worldWith = (files = {}) => {
    const project = workspace(files)
    const storage = kind === "SQLite" ? { storage: Sqlite.layer({ path: `${project.base}/journal.db` }) } : {}
    const tools = fileTools(project)
    const permission = [{ permission: "*", pattern: "*", action: "allow" }]
    return Effect.map(makeWorld({ ...storage, tools, permission, secrets: [secret] }), (w) => ({
      ...w,
      project,
      write: (name, content) => ["write", { filePath: project.path(name), content }],
      edit: (name, oldString, newString) => ["edit", { filePath: project.path(name), oldString, newString }],
    }))
  }

  it.effect("messages and todos go, come back, and go for good at the next prompt", () =>
    Effect.gen(function* () {
      const w = yield* worldWith()
      yield* turn(w, "one")
      const two = yield* turn(w, "two", ["todowrite", { todos: [todo("plan", "completed")] }])
      const three = yield* turn(w, "three")
      const [all, todos, usage] = [yield* w.transcript(), yield* w.sessions.todos(w.id), yield* w.sessions.usage()]
      yield* back(w, three)
      expect((yield* back(w, two)).revert).toEqual({ messageID: two.before })
      yield* w.hear("message.removed", ({ messageID }) => messageID === two.before)
      expect([yield* w.transcript(), yield* w.sessions.todos(w.id)]).toEqual([all.slice(0, 2), []])
      expect(yield* refusal(w.sessions.message(w.id, two.before))).toBe("NotFound")
      expect((yield* w.sessions.export((yield* w.sessions.fork(w.id)).id)).messages).toHaveLength(2)
      expect(yield* w.sessions.usage()).toEqual(usage)
      yield* back(w, three)
      expect(yield* w.transcript()).toEqual(all.slice(0, -2))
      expect((yield* w.sessions.unrewind(w.id)).revert).toBeUndefined()
      yield* w.hear("message.updated", ({ info }) => info.id === three.before)
      expect([yield* w.transcript(), yield* w.sessions.todos(w.id)]).toEqual([all, todos])

      yield* back(w, two)
      expect((yield* turn(w, "again")).texts).toEqual(["one", "re one", "again"])
      expect((yield* w.sessions.unrewind(w.id)).revert).toBeUndefined()
      expect(yield* refusal(back(w, three))).toBe("NotFound")
      const paged = []
      let before
      do {
        const page = yield* w.sessions.messages(w.id, { limit: 1, before })
        paged.unshift(...page.messages.map(textOf))
        before = page.next
      } while (before)
      expect(paged).toEqual(["one", "re one", "again", "re again"])
    }),
  )

  it.effect("it goes back past a summary, and another engine sees that", () =>
    Effect.gen(function* () {
      const w = yield* worldWith()
      yield* turn(w, "one")
      const two = yield* turn(w, "two")
      yield* Effect.all([w.sessions.compact(w.id), w.say("SUMMARY")], { concurrency: 2 })
      const { sessions } = yield* w.start()
      yield* sessions.export(w.id)
      yield* back(w, two)
      yield* sessions.promptAsync(w.id, { text: "again" })
      expect((yield* w.nextCall).texts).toEqual(["one", "re one", "again"])
      expect(yield* refusal(sessions.rewind(w.id, two))).toBe("InvalidInput")
      expect(yield* refusal(sessions.unrewind(w.id))).toBe("SessionBusy")
    }),
  )

  it.effect("files are restored byte for byte, a subagent's too, and put back", () =>
    Effect.gen(function* () {
      const files = { a: `\uFEFFone\r\nKEY=${secret} # old\r\n-- two\nend`, b: "b\n", empty: "" }
      const w = yield* worldWith(files)
      const edits = [w.edit("a", "# old", "# new"), w.edit("a", "end", "the\nend\n"), w.edit("a", "one\n", "")]
      const { messageID: before } = yield* w.send("change")
      for (const call of [...edits, w.write("new", "x"), w.write("empty", "y\n"), task(), w.write("b", "")])
        yield* w.call(call)
      yield* w.say("child done")
      yield* w.say("done")
      yield* w.idle
      const now = () => Object.keys(files).map(w.project.text)
      const changed = now()
      expect(changed).toEqual([`\uFEFFKEY=${secret} # new\r\n-- two\nthe\nend\n`, "", "y\n"])
      yield* back(w, { before })
      expect([now(), existsSync(w.project.path("new"))]).toEqual([Object.values(files), false])
      yield* w.sessions.unrewind(w.id)
      expect([now(), w.project.text("new")]).toEqual([changed, "x"])
    }),
  )

  it.effect("someone else's change refuses all of it, in either direction", () =>
    Effect.gen(function* () {
      const w = yield* worldWith({ a: "a", b: "b" })
      const change = yield* turn(w, "change", w.write("a", "A"), w.write("b", "B"))
      writeFileSync(w.project.path("a"), "mine")
      const refused = { _tag: "RewindRefused", message: expect.stringContaining(w.project.path("a")) }
      expect(yield* Effect.flip(back(w, change))).toMatchObject(refused)
      expect([w.project.text("b"), (yield* w.transcript()).length]).toEqual(["B", 4])
      writeFileSync(w.project.path("a"), "A")
      yield* back(w, change)
      writeFileSync(w.project.path("a"), "mine")
      expect(yield* Effect.flip(w.sessions.unrewind(w.id))).toMatchObject(refused)
      expect([w.project.text("b"), yield* w.transcript()]).toEqual(["b", []])
    }),
  )
})

it.effect("files are put back when the rewind cannot be stored", () =>
  Effect.gen(function* () {
    const project = workspace({ a: "a" })
    const permission = [{ permission: "*", pattern: "*", action: "allow" }]
    const w = yield* makeWorld({ tools: fileTools(project), permission })
    const change = yield* turn(w, "change", ["write", { filePath: project.path("a"), content: "A" }])
    expect(change.texts.at(-1)).toContain("Updated")
    w.disk.works = false
    expect([yield* refusal(back(w, change)), project.text("a")]).toEqual(["StorageUnavailable", "A"])
  }),
)

it.effect("the step that a steering message met stays whole", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    yield* w.send("one")
    const call = yield* w.nextCall
    const { messageID: before } = yield* w.send("also two")
    yield* call.say("re one")
    yield* w.say("re two")
    yield* w.idle
    yield* back(w, { before })
    expect(yield* w.transcript()).toEqual(["user: one", "assistant: re one"])
    expect((yield* turn(w, "three")).texts).toEqual(["one", "re one", "three"])
  }),
)

it.effect("later deferred calls and subagents are withdrawn, and report nothing", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld({ tools: [Tool.make({ name: "locate", description: "", input: Schema.Struct({}) })] })
    const { messageID: before } = yield* w.send("find it")
    yield* w.call(["locate"])
    yield* w.hear("call.deferred")
    yield* w.send("thanks")
    yield* w.call(task({ background: true }))
    const calls = [yield* w.nextCall, yield* w.nextCall]
    yield* calls.find(({ last }) => last !== "CHILD").say("started")
    yield* w.idle
    yield* back(w, { before })
    yield* w.hear("session.idle", ({ sessionID }) => sessionID !== w.id)
    expect((yield* w.sessions.requests()).calls).toEqual([])
    expect((yield* turn(w, "hello")).texts).toEqual(["hello"])
    expect(yield* w.journal.list({ active: true })).toEqual([])
  }),
)

it.effect("a page reads no more after many regenerations than after one", () =>
  Effect.gen(function* () {
    const w = yield* makeWorld()
    const read = w.journal.read.bind(w.journal)
    let reads = 0
    w.journal.read = (...range) => (reads++, read(...range))
    const { sessions } = yield* w.start()
    yield* turn(w, "one")
    const costs = []
    for (let round = 0; round < 6; round++) {
      yield* back(w, yield* turn(w, "two"))
      reads = 0
      yield* sessions.messages(w.id, { limit: 2 })
      costs.push(reads)
    }
    expect(costs[0]).toBeGreaterThan(0)
    expect(new Set(costs).size).toBe(1)
  }),
)

it.live("over HTTP it is revert and unrevert", () =>
  Effect.gen(function* () {
    const { send, at } = yield* withEngine()
    const messageID = (yield* send("POST", `${at}/message`, { text: "hello" })).body.info.parentID
    expect((yield* send("POST", `${at}/revert`, { messageID: "msg_none" })).status).toBe(404)
    expect((yield* send("POST", `${at}/revert`, { messageID, partID: "prt_1" })).status).toBe(400)
    expect((yield* send("POST", `${at}/revert`, { messageID })).body.revert).toEqual({ messageID })
    expect((yield* send("GET", `${at}/message`)).body).toEqual([])
    expect((yield* send("POST", `${at}/unrevert`)).body).not.toHaveProperty("revert")
    expect((yield* send("GET", `${at}/message`)).body).toHaveLength(2)
  }),
)
