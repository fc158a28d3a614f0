/** Cases for writers that arrive together, through one connection or two. */
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import { ascending, outcomeOf, same, type Steps, type Store, together } from "./case.js"
import { commit, entry } from "./samples.js"

type Race = (one: Store, two: Store) => Steps

const writers = 8

/** Each writer's number, with the connections taken in turn. */
const contenders = (one: Store, two: Store) => Arr.makeBy(writers, (n) => ({ n, journal: n % 2 ? two : one }))

const oneWinner = (on: string) => [...Arr.replicate(`a conflict on ${on}`, writers - 1), "stored"]

/** Reads on from its last position, as a subscriber does, and so misses a commit that becomes visible late. */
const follow = Effect.fnUntraced(function* (journal: Store, writing: Fiber.Fiber<unknown, unknown>) {
  const seen: Array<number> = []
  for (let finished = false; !finished; yield* Effect.yieldNow) {
    finished = writing.pollUnsafe() !== undefined
    for (const { position } of yield* journal.since(seen.at(-1) ?? 0, Infinity)) seen.push(position)
  }
  return seen
})

export const races: Readonly<Record<string, Race>> = {
  *"of appends that race for one seq, one is stored whole"(one, two) {
    for (const seq of [1, 2]) {
      const bid = (n: number) => entry("a", seq, { title: `writer ${n}`, inputs: [`m${seq}-${n}`] })
      const outcomes = yield* together(contenders(one, two).map(({ n, journal }) => outcomeOf(journal.append(bid(n)))))
      yield* same("the outcomes", outcomes.toSorted(), oneWinner("seq"))
      const winner = outcomes.indexOf("stored")
      const stored = (yield* one.read("a", { after: seq - 1 })).map(({ events }) => events)
      yield* same("the stored events", stored, [bid(winner).commit.events])
      yield* same("head(a)", yield* two.head("a"), bid(winner).head)
      for (const { n } of contenders(one, two)) {
        const expected = n === winner ? { sessionID: "a", seq } : undefined
        yield* same(`the input of writer ${n}`, yield* one.findInput(`m${seq}-${n}`), expected)
      }
    }
  },

  *"of sessions that race for one input id, one gets it"(one, two) {
    const outcomes = yield* together(
      contenders(one, two).map(({ n, journal }) => outcomeOf(journal.append(entry(`s${n}`, 1, { inputs: ["m"] })))),
    )
    yield* same("the outcomes", outcomes.toSorted(), oneWinner("input"))
    const sessionID = `s${outcomes.indexOf("stored")}`
    yield* same("findInput(m)", yield* one.findInput("m"), { sessionID, seq: 1 })
    yield* same("list()", yield* two.list({}), [entry(sessionID, 1).head])
  },

  *"of an append and a removal that race, one wins"(one, two) {
    yield* one.append(entry("a", 1))
    const outcomes = yield* together([outcomeOf(one.append(entry("a", 2))), outcomeOf(two.remove(commit("a", 2)))])
    yield* same("the outcomes", outcomes.toSorted(), ["a conflict on seq", "stored"])
    yield* same("head(a)", yield* one.head("a"), outcomes[0] === "stored" ? entry("a", 2).head : undefined)
  },

  *"one writer's conflict spares those that arrive with it"(one, two) {
    const outcomes = yield* together(
      [entry("a", 1), entry("b", 2), entry("c", 1)].map((next, n) => outcomeOf((n < 2 ? one : two).append(next))),
    )
    yield* same("the outcomes", outcomes, ["stored", "a conflict on seq", "stored"])
    yield* same("list()", yield* one.list({}), [entry("c", 1).head, entry("a", 1).head])
  },

  *"positions become visible in ascending order, so a reader that follows misses none"(one, two) {
    const write = ({ n, journal }: { n: number; journal: Store }) =>
      Effect.forEach(Arr.range(1, 10), (seq) => journal.append(entry(`s${n}`, seq)))
    const writing = yield* Effect.forkChild(together(contenders(one, two).map(write)))
    const seen = yield* follow(two, writing)
    const given = yield* Fiber.join(writing)
    for (const positions of given) yield* ascending("one session's positions", positions)
    const all = given.flat().toSorted((a, b) => a - b)
    yield* ascending("all positions", all)
    yield* same("the positions that the reader saw", seen, all)
  },

  *"an append that is interrupted is stored whole or not at all"(one, two) {
    const cut = entry("a", 1, { inputs: ["m"] })
    yield* Fiber.interrupt(yield* Effect.forkChild(one.append(cut), { startImmediately: true }))
    // Whichever of the two is stored, the session is settled once this returns.
    const again = entry("a", 1, { inputs: ["n"], title: "again" })
    const kept = (yield* outcomeOf(two.append(again))) === "stored" ? again : cut
    const stored = (yield* one.read("a")).map(({ events }) => events)
    yield* same("the stored events", stored, [kept.commit.events])
    yield* same("head(a)", yield* one.head("a"), kept.head)
    const inputs = [yield* one.findInput("m"), yield* one.findInput("n")].map((found) => found !== undefined)
    yield* same("which inputs are found", inputs, [kept === cut, kept === again])
  },
}

/** These say nothing of a single connection. */
export const sharing: Readonly<Record<string, Race>> = {
  *"both connections have one id, and see each other's commits at once"(one, two) {
    yield* same("the second connection's id", two.id, one.id)
    const position = yield* one.append(entry("a", 1))
    yield* same("read(a)", yield* two.read("a"), [{ ...commit("a", 1), position }])
    yield* same("position", yield* two.position, position)
  },

  *"changes tells of the other's appends and removals"(one, two) {
    const writes = [one.append(entry("a", 1)), one.append(entry("a", 2)), one.remove(commit("a", 3))]
    // Each write waits for the last to be heard of, so that no one emission can stand for them all.
    const listen = Effect.gen(function* () {
      const changed = yield* Stream.toPull(two.changes)
      for (const write of writes) {
        const heard = yield* Effect.forkChild(changed, { startImmediately: true })
        const position = yield* write
        yield* Fiber.join(heard)
        while ((yield* two.position) < position) yield* changed
      }
    })
    const inTime = yield* listen.pipe(Effect.scoped, Effect.timeoutOption("10 seconds"))
    yield* same("whether each write was heard of within 10 seconds", Option.isSome(inTime), true)
  },
}
