/** What every journal must do. */
import { assert, describe, it } from "@effect/vitest"
import { Effect, type Layer } from "effect"
import { type CommitRange, type HeadQuery, Journal } from "keelson/engine"
import { commit, entry } from "./samples.js"

const conflictOf = (write: ReturnType<Journal["Service"]["append"]>) =>
  Effect.map(Effect.flip(write), (error) => (error._tag === "Conflict" ? error.on : error._tag))

export const journalSuite = (name: string, layer: Layer.Layer<Journal, unknown>) =>
  describe(name, () => {
    const test = (
      title: string,
      body: (journal: Journal["Service"]) => Generator<Effect.Effect<unknown, unknown>, void>,
    ) => it.effect(title, () => Journal.use((journal) => Effect.gen(() => body(journal))).pipe(Effect.provide(layer)))

    test("starts empty", function* (journal) {
      assert.strictEqual(yield* journal.position, 0)
      assert.deepStrictEqual(yield* journal.read("a"), [])
      assert.deepStrictEqual(yield* journal.list({}), [])
      assert.isUndefined(yield* journal.head("a"))
      assert.isUndefined(yield* journal.findInput("m"))
    })

    test("gives back what was appended, whatever its text", function* (journal) {
      const title = "nul \0, half a pair \ud83d, 停 and '; --"
      const stored = entry("a", 1, { title, inputs: ["m"], events: [{ _tag: "Updated", title }] })
      assert.strictEqual(yield* journal.append(stored), 1)
      assert.deepStrictEqual(yield* journal.read("a"), [{ ...stored.commit, position: 1 }])
      assert.deepStrictEqual(yield* journal.head("a"), stored.head)
      assert.deepStrictEqual(yield* journal.findInput("m"), { sessionID: "a", seq: 1 })
    })

    test("refuses a stale or skipped seq and a used input id, and stores nothing of them", function* (journal) {
      yield* journal.append(entry("a", 1, { inputs: ["m"] }))
      for (const wrong of [entry("a", 1), entry("a", 3, { inputs: ["n"] }), entry("b", 2)]) {
        assert.strictEqual(yield* conflictOf(journal.append(wrong)), "seq")
      }
      assert.strictEqual(yield* conflictOf(journal.append(entry("b", 1, { inputs: ["n", "m"] }))), "input")
      assert.strictEqual(yield* conflictOf(journal.append(entry("b", 1, { inputs: ["n", "n"] }))), "input")
      assert.strictEqual(yield* journal.append(entry("b", 1, { inputs: ["n"] })), 2)
    })

    test("writers that arrive together resume in position order, and one's conflict spares the rest", function* (journal) {
      const resumed: Array<number> = []
      const write = (id: string) =>
        journal.append(entry(id, 1)).pipe(
          Effect.tap((position) => Effect.sync(() => resumed.push(position))),
          Effect.isSuccess,
        )
      const stored = yield* Effect.forEach(["a", "b", "a", "c"], write, { concurrency: "unbounded" })
      assert.deepStrictEqual(stored, [true, true, false, true])
      assert.deepStrictEqual(resumed, [1, 2, 3])
    })

    test("reads a range from either end", function* (journal) {
      for (let seq = 1; seq <= 5; seq++) yield* journal.append(entry("a", seq))
      const cases: Array<[CommitRange, Array<number>]> = [
        [{ after: 3 }, [4, 5]],
        [{ before: 3 }, [1, 2]],
        [{ after: 1, limit: 2 }, [2, 3]],
        [{ newestFirst: true, limit: 2 }, [5, 4]],
        [{ newestFirst: true, after: 1, before: 4, limit: 9 }, [3, 2]],
        [{ after: 5 }, []],
        [{ before: 0 }, []],
        [{ limit: 0 }, []],
      ]
      for (const [range, expected] of cases) {
        assert.deepStrictEqual(
          (yield* journal.read("a", range)).map(({ seq }) => seq),
          expected,
          JSON.stringify(range),
        )
      }
    })

    test("feeds all sessions' commits in one order", function* (journal) {
      for (const next of [entry("a", 1), entry("b", 1), entry("a", 2), entry("b", 2)]) yield* journal.append(next)
      assert.deepStrictEqual(yield* journal.since(1, 2), [
        { ...commit("b", 1), position: 2 },
        { ...commit("a", 2), position: 3 },
      ])
      assert.lengthOf(yield* journal.since(0, Infinity), 4)
      assert.deepStrictEqual(yield* journal.since(4, 10), [])
    })

    test("lists heads newest first, under every filter", function* (journal) {
      yield* journal.append(entry("a", 1, { updated: 1, directory: "/x", active: true }))
      yield* journal.append(entry("b", 1, { updated: 2, directory: "/x", parentID: "a", active: true }))
      yield* journal.append(entry("c", 1, { updated: 2, directory: "/y", title: "Fix 100% É" }))
      yield* journal.append(entry("d", 1, { updated: 3 }))
      yield* journal.append(entry("a", 2, { updated: 4, directory: "/x" }))
      const cases: Array<[HeadQuery, string]> = [
        [{}, "adcb"],
        [{ limit: 2 }, "ad"],
        [{ limit: 0 }, ""],
        [{ after: { updated: 2, id: "c" } }, "b"],
        [{ since: 3 }, "ad"],
        [{ directory: "/x" }, "ab"],
        [{ directory: "/x", parentID: null }, "a"],
        [{ parentID: null }, "adc"],
        [{ parentID: "a" }, "b"],
        [{ parentID: "a", directory: "/y" }, ""],
        [{ active: true }, "b"],
        [{ active: true, parentID: null }, ""],
        [{ active: true, directory: "/x" }, "b"],
        [{ search: "fIX" }, "c"],
        [{ search: "%" }, "c"],
        [{ search: "é" }, ""],
      ]
      for (const [query, expected] of cases) {
        assert.strictEqual(
          (yield* journal.list(query)).map(({ info }) => info.id).join(""),
          expected,
          JSON.stringify(query),
        )
      }
    })

    test("a removed session leaves only its tombstone, and its positions are not used again", function* (journal) {
      yield* journal.append(entry("a", 1, { inputs: ["m"], active: true, directory: "/x" }))
      assert.strictEqual(yield* conflictOf(journal.remove(commit("a", 1))), "seq")
      assert.strictEqual(yield* journal.remove(commit("a", 2)), 2)
      const left = [{ ...commit("a", 2), position: 2 }]
      assert.deepStrictEqual(yield* journal.read("a"), left)
      assert.deepStrictEqual(yield* journal.since(0, 10), left)
      assert.isUndefined(yield* journal.head("a"))
      for (const query of [{}, { active: true }, { directory: "/x" }] as const)
        assert.isEmpty(yield* journal.list(query))
      for (const seq of [1, 2, 3]) assert.strictEqual(yield* conflictOf(journal.append(entry("a", seq))), "seq")
      assert.strictEqual(yield* conflictOf(journal.remove(commit("a", 3))), "seq")
      assert.strictEqual(yield* journal.append(entry("b", 1, { inputs: ["m"] })), 3)
    })
  })
