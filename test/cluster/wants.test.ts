/** A node is sent the streamed text that its subscribers watch, for as long as they do. */
import { expect, it } from "vitest"
import { OthersWants, OwnWants } from "../../packages/cluster/src/wants.js"

const makePair = () => {
  const [own, others] = [new OwnWants("a"), new OthersWants()]
  return {
    own,
    others,
    /** Gives the interests that are owed the text so far. */
    tell: () => own.take().flatMap((wishes) => others.hear(wishes)),
    wants: (sessionID, tenant?) => others.nodesThatWant({ sessionID, tenant }).includes("a"),
  }
}

it.each([
  [{ sessionID: "one" }, [true, false, false]],
  [{ tenant: "one" }, [false, true, false]],
  [{}, [true, true, true]],
])("%j is wanted until its last subscriber leaves", (interest, expected) => {
  const { own, tell, wants } = makePair()
  const wanted = () => [wants("one"), wants("two", "one"), wants("three", "another")]
  own.count(interest, 1)
  expect(tell()).toEqual([interest])
  expect([own.count(interest, 1), own.count(interest, -1)]).toEqual([false, false])
  expect(wanted()).toEqual(expected)
  own.count(interest, -1)
  tell()
  expect(wanted()).toEqual([false, false, false])
})

it("the text so far is owed after any gap in a want, and not for a mere beat", () => {
  const { own, tell } = makePair()
  const interest = { sessionID: "one" }
  own.count(interest, 1)
  tell()
  own.restate()
  expect(tell()).toEqual([])
  own.count(interest, -1)
  own.count(interest, 1)
  own.restate()
  expect(tell()).toEqual([interest])
  own.restate({ isNew: true })
  expect(tell()).toEqual([interest])
})

it("a beat makes up for lost wishes, and a silent node is forgotten", () => {
  const { own, others, tell, wants } = makePair()
  own.count({ sessionID: "old" }, 1)
  tell()
  own.count({ sessionID: "old" }, -1)
  own.count({ sessionID: "new" }, 1)
  own.take()
  own.restate()
  expect([tell(), wants("old"), wants("new")]).toEqual([[{ sessionID: "new" }], false, true])
  for (let beats = 0; beats < 3; beats++) others.beat()
  expect(wants("new")).toBe(true)
  others.beat()
  expect(wants("new")).toBe(false)
})
