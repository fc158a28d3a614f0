import { expect, it } from "vitest"
import { tamper } from "../store/scratch.js"
import { makeFaultWorld } from "./world.js"

const commitsOf = (id) => `session = (SELECT key FROM sessions WHERE id = '${id}')`
const newestOf = (id) => `(session, seq) = (SELECT key, seq FROM sessions WHERE id = '${id}')`

const damages = {
  "a commit that is not JSON": (id) => `UPDATE commits SET events = '[{' WHERE ${commitsOf(id)} AND seq = 2`,
  "a commit of the wrong shape": (id) => `UPDATE commits SET events = '[{"_tag":"Replied"}]' WHERE ${newestOf(id)}`,
  "a first commit with no events": (id) => `UPDATE commits SET events = '[]' WHERE ${commitsOf(id)} AND seq = 1`,
  "a missing commit": (id) => `DELETE FROM commits WHERE ${commitsOf(id)} AND seq = 2`,
  "a missing last commit": (id) => `DELETE FROM commits WHERE ${newestOf(id)}`,
  "a damaged head": (id) => `UPDATE sessions SET head = '{"info":' WHERE id = '${id}'`,
}

it.each(Object.entries(damages))("%s is named, can be deleted, and harms no other session", async (_, damage) => {
  const world = makeFaultWorld()
  const first = await world.serve()
  const [start] = await (await first.listen())(() => true)
  const [idle, running, soundIdle, soundRunning] = await Promise.all([1, 2, 3, 4].map(first.create))
  for (const id of [idle, soundIdle]) await first.turn(id, "hello")
  const gates = [running, soundRunning].map((id) => world.hold(id))
  for (const id of [running, soundRunning]) await first.prompt(id, id, `to-${id}`)
  for (const gate of gates) await gate.asked
  await first.crash()
  for (const id of [idle, running]) tamper(world.database, damage(id))
  for (const gate of gates) gate.release()

  const server = await world.serve()
  const listed = async () => (await server.ok("GET", "/session")).map(({ id }) => id)
  expect(await listed()).toEqual(expect.arrayContaining([soundIdle, soundRunning]))
  expect(await server.transcript(soundIdle)).toEqual(["hello", "re: hello"])
  expect(await server.settled(soundRunning, `to-${soundRunning}`)).toBe("Answered")
  for (const path of ["/session/status", "/permission", "/question"]) await server.ok("GET", path)

  const replayed = await server.listen(`?after=${encodeURIComponent(start.cursor)}`)
  const heard = await replayed(
    ({ type, properties }) => type === "session.idle" && properties.sessionID === soundRunning,
  )
  expect(heard.map(({ properties }) => properties.part?.text)).toContain(`re: ${soundRunning}`)

  for (const id of [idle, running]) {
    const { status, json } = await server.send("GET", `/session/${id}/message`)
    expect([status, json.data]).toEqual([500, { tag: "SessionDamaged", message: expect.stringContaining(id) }])
    expect(await server.send("DELETE", `/session/${id}`)).toMatchObject({ status: 200 })
    await replayed(({ type, properties }) => type === "session.deleted" && properties.info.id === id)
    expect(await server.send("GET", `/session/${id}`)).toMatchObject({ status: 404 })
  }
  expect(new Set(await listed())).toEqual(new Set([soundIdle, soundRunning]))
  expect(await server.ok("GET", "/session/status")).toEqual({})
})

it("an input of a cut run with a damaged head is not left waiting for ever", async () => {
  const world = makeFaultWorld()
  const first = await world.serve()
  const ids = [await first.create(), await first.create()]
  const gates = ids.map(world.hold)
  for (const id of ids) await first.prompt(id, id, `to-${id}`)
  for (const gate of gates) await gate.asked
  await first.crash()
  const [damaged, sound] = ids
  tamper(world.database, damages["a damaged head"](damaged))
  for (const gate of gates) gate.release()

  const server = await world.serve()
  await server.settled(sound, `to-${sound}`)
  await server.turn(sound, "once more")
  const { tag, json } = await server.send("GET", `/session/${damaged}/input/to-${damaged}`)
  expect(["SessionDamaged", "Answered"]).toContain(tag ?? json.settlement?._tag)
})

it("deleting a session also deletes a child with a damaged head", async () => {
  const world = makeFaultWorld()
  const server = await world.serve()
  const parentID = await server.create()
  const child = await server.ok("POST", "/session", { parentID })
  tamper(world.database, damages["a damaged head"](child.id))
  await server.ok("DELETE", `/session/${parentID}`)
  expect(await server.send("GET", `/session/${child.id}`)).toMatchObject({ status: 404 })
})
