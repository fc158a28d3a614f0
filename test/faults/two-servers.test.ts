import { expect, it } from "vitest"
import { makeFaultWorld } from "./world.js"

const rounds = Array.from({ length: 10 }, (_, round) => `round-${round}`)

const twoServers = async () => {
  const world = makeFaultWorld()
  return { world, servers: [await world.serve(), await world.serve()] }
}

it("two servers that get the same prompt at once run it once", async () => {
  const { world, servers } = await twoServers()
  for (const round of rounds) {
    const id = await servers[0].create()
    const replies = await Promise.all(servers.map((server) => server.prompt(id, round, round)))
    expect(new Set(replies.map(({ outcome }) => outcome))).toEqual(new Set(["Duplicate", "Started"]))
    for (const server of servers) {
      expect(await server.settled(id, round)).toBe("Answered")
      expect(await server.transcript(id)).toEqual([round, `re: ${round}`])
    }
  }
  expect(world.prompts).toEqual(rounds)
})

it("of two servers that get different prompts at once, one runs and the other names it", async () => {
  const { world, servers } = await twoServers()
  const accepted = []
  for (const round of rounds) {
    const id = await servers[0].create()
    const texts = [`${round}-a`, `${round}-b`]
    const gates = texts.map(world.hold)
    const replies = await Promise.all(servers.map((server, n) => server.prompt(id, texts[n], texts[n])))
    const winner = replies.findIndex(({ outcome }) => outcome === "Started")
    expect(replies[1 - winner]).toMatchObject({ status: 409, tag: "OwnedElsewhere" })
    expect(replies[1 - winner].json.data.message).toContain(`-${servers[winner].pid}-`)
    gates[winner].release()
    expect(await servers[1 - winner].settled(id, texts[winner])).toBe("Answered")
    accepted.push(texts[winner])
  }
  expect(world.prompts).toEqual(accepted)
})

it("of two servers that outlive a run's owner, one takes it over", async () => {
  const { world, servers } = await twoServers()
  const owner = await world.serve()
  const id = await owner.create()
  const slow = world.hold("slow")
  await owner.prompt(id, "slow", "m")
  await slow.asked
  await owner.crash()
  slow.release()
  for (const server of servers) expect(await server.settled(id, "m")).toBe("Answered")
  expect(world.prompts).toEqual(["slow", "slow"])
})
