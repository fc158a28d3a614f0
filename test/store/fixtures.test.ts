import { copyFileSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { TestClock } from "effect/testing"
import { Journal, Sessions } from "keelson/engine"
import { textOf } from "keelson/protocol"
import { Sqlite } from "keelson/store"
import { hostLayer, readViews } from "./fixtures/host.js"
import { scratchPath } from "./scratch.js"

const folder = join(import.meta.dirname, "fixtures")

describe.each(readdirSync(folder).filter((file) => file.endsWith(".db")))("%s", (file) => {
  const { at, kinds, deletedID, views } = JSON.parse(readFileSync(join(folder, file.replace(/db$/, "json")), "utf8"))
  const idOf = (title) => views.list.find((info) => info.title === title).id

  /** Opens a copy, a second after the original was cut off. */
  const reopened = (autoRecover, body) =>
    Effect.gen(function* () {
      const [path, ran] = [yield* scratchPath, []]
      copyFileSync(join(folder, file), path)
      yield* TestClock.setTime(at + 1000)
      const layer = hostLayer({ storage: Sqlite.layer({ path }), autoRecover }, { ran })
      yield* Sessions.use((sessions) => Effect.gen(() => body(sessions, ran))).pipe(Effect.provide(layer))
    })

  it.effect("shows what it showed when it was written", () =>
    reopened(false, function* (sessions) {
      expect(yield* readViews).toEqual(views)
      const commits = yield* (yield* Journal).since(0, Infinity)
      expect(new Set(commits.flatMap(({ events }) => events.map(({ _tag }) => _tag)))).toEqual(new Set(kinds))
      expect((yield* Effect.flip(sessions.get(deletedID)))._tag).toBe("SessionNotFound")
    }),
  )

  it.effect("has its unfinished runs finished, with no tool run twice", () =>
    reopened(true, function* (sessions, ran) {
      const answer = Effect.fnUntraced(function* (title, input) {
        expect((yield* sessions.settled(idOf(title), `${title}-${input}`))._tag).toBe("Answered")
        return textOf((yield* sessions.messages(idOf(title))).messages.at(-1))
      })
      expect(yield* answer("tool", "call")).toMatch(/^saw: .*unknown/)
      expect(yield* answer("subagent", "call")).toMatch(/^saw: [^]*saw: .*unknown/)
      expect(yield* answer("queue", "next")).toBe("re: next, edited")
      yield* sessions.replyPermission(views.requests.permissions[0].id, "once")
      expect(yield* answer("permission", "call")).toBe("saw: deployed")

      const waiting = views.statuses[idOf("retry")]
      expect(yield* sessions.statuses).toEqual({ [idOf("retry")]: waiting })
      yield* TestClock.setTime(waiting.next)
      expect(yield* answer("retry", "limited")).toBe("re: limited again")
      expect(yield* sessions.statuses).toEqual({})
      expect(ran).toEqual(["deploy"])
    }),
  )

  it.effect("remembers its inputs and grants, and every idle session takes a new prompt", () =>
    reopened(false, function* (sessions) {
      const again = yield* sessions.promptAsync(idOf("queued"), { text: "call deploy {}", messageID: "queued-call" })
      expect(again._tag).toBe("Duplicate")
      expect(textOf((yield* sessions.prompt(idOf("finished"), { text: "call deploy {}" })).message)).toBe(
        "saw: deployed",
      )
      for (const { id } of views.list.filter((info) => !views.statuses[info.id])) {
        expect((yield* sessions.prompt(id, { text: "hello" })).settlement._tag).toBe("Answered")
      }
    }),
  )
})
