/** Cases for snapshots. They ask nothing of a journal that has none. */
import type { Snapshots } from "keelson/engine"
import { rule, same, type Steps, type Store, together } from "./case.js"
import { awkwardTexts, commit, entry } from "./samples.js"

const snapshotRule = (name: string, steps: (journal: Store, snapshots: Snapshots) => Steps) =>
  rule(name, function* (journal) {
    if (journal.snapshots) yield* steps(journal, journal.snapshots)
  })

export const snapshots = [
  snapshotRule("a snapshot comes back unchanged, and is no commit", function* (journal, store) {
    const position = yield* journal.append(entry("a", 1))
    yield* same("the snapshot before any is saved", yield* store.load("a"), undefined)
    for (const text of [JSON.stringify(awkwardTexts), JSON.stringify("語".repeat(2_000_000))]) {
      yield* store.save({ sessionID: "a", seq: 1, text })
      yield* same("the snapshot", yield* store.load("a"), text)
    }
    yield* same("another session's snapshot", yield* store.load("A"), undefined)
    yield* same("the position", yield* journal.position, position)
  }),

  snapshotRule("a session keeps the snapshot of its latest commit that has one", function* (journal, store) {
    for (const seq of [1, 2, 3]) yield* journal.append(entry("a", seq))
    for (const seq of [1, 3, 2, 4]) yield* store.save({ sessionID: "a", seq, text: `at ${seq}` })
    yield* same("the snapshot", yield* store.load("a"), "at 3")
    yield* store.save({ sessionID: "b", seq: 1, text: "too soon" })
    yield* journal.append(entry("b", 1))
    yield* same("a snapshot that came before its session", yield* store.load("b"), undefined)
  }),

  snapshotRule("a removed session has no snapshot, whenever that was saved", function* (journal, store) {
    const save = (sessionID: string) => store.save({ sessionID, seq: 1, text: "words" })
    for (const id of ["before", "during", "after", "other"]) yield* journal.append(entry(id, 1))
    yield* together([save("before"), save("other")])
    yield* together([journal.remove(commit("before", 2)), journal.remove(commit("after", 2))])
    yield* together<unknown, unknown>([save("during"), journal.remove(commit("during", 2)), save("after")])
    for (const id of ["before", "during", "after"]) yield* same(`snapshot "${id}"`, yield* store.load(id), undefined)
    yield* same("another session's snapshot", yield* store.load("other"), "words")
  }),
]
