import { assert, describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { withEngine } from "./harness.js"

describe("copies and upkeep over HTTP", () => {
  it.live("a session is forked, exported and imported elsewhere", () =>
    Effect.gen(function* () {
      const [{ send, at, sessionID }, other] = [yield* withEngine(), yield* withEngine()]
      yield* send("POST", `${at}/message`, { parts: [{ type: "agent", name: "explore" }], text: "look" })
      const fork = (yield* send("POST", `${at}/fork`)).body
      const { messages } = (yield* send("GET", `/session/${fork.id}/export`)).body
      expect(messages[0].parts[1]).toMatchObject({ synthetic: true, text: expect.stringMatching(/task tool.*explore/) })
      const imported = yield* other.send(
        "POST",
        "/session/import?directory=/new",
        (yield* send("GET", `${at}/export`)).body,
      )
      expect(imported.body).toMatchObject({ info: { id: sessionID, directory: "/new" }, warnings: [] })
      assert.strictEqual((yield* other.send("POST", "/session/import", {})).status, 400)
      assert.deepStrictEqual((yield* send("GET", `${at}/diff`)).body, [])
      assert.strictEqual((yield* send("GET", "/path")).body.directory, "/project")
    }),
  )

  it.live("an export that is larger and deeper than any request is taken back, up to the import's own limit", () =>
    Effect.gen(function* () {
      const { send, at } = yield* withEngine({ requestBytes: 2000, jsonDepth: 3 })
      for (const letter of "abc") yield* send("POST", `${at}/message`, { text: letter.repeat(1500) })
      const exported = JSON.stringify((yield* send("GET", `${at}/export`)).body)
      for (const body of [exported, new Blob([exported]).stream()]) {
        yield* send("DELETE", at)
        assert.strictEqual((yield* send("POST", "/session/import?directory=/new", body)).status, 200)
      }
      assert.strictEqual((yield* send("POST", "/session", exported)).status, 413)
      const strict = yield* withEngine({ importBytes: 3000 })
      const { status, body } = yield* strict.send("POST", "/session/import", exported)
      expect([status, body.data.message]).toEqual([413, expect.stringContaining("3000 bytes")])
    }),
  )

  it.live("a session is summarised and deleted", () =>
    Effect.gen(function* () {
      const { send, at } = yield* withEngine()
      yield* send("POST", `${at}/message`, { text: "hello" })
      assert.strictEqual((yield* send("POST", `${at}/summarize`, { modelID: "echo" })).status, 400)
      assert.isTrue((yield* send("POST", `${at}/summarize`, { providerID: "fake", modelID: "echo" })).body)
      assert.isTrue((yield* send("DELETE", at)).body)
      assert.strictEqual((yield* send("GET", at)).status, 404)
    }),
  )
})
