/** Three real processes on a real PostgreSQL: any node serves any session, and no failure loses or repeats work. */
import { afterAll, beforeAll, beforeEach, describe, expect, it } from "vitest"
import { holdsItsLock } from "../../packages/store/src/postgres/open.js"
import { until } from "./cluster-node.js"
import { isAlive, startCluster } from "./cluster-world.js"
import { startPostgres } from "./postgres.js"

let postgres
beforeAll(async () => void (postgres = await startPostgres()))
beforeEach(() => postgres.start())
afterAll(() => postgres?.dispose())

const newCluster = async () => startCluster(await postgres.createDatabase())
const heard = (events, type) => until(type, () => events.find((event) => event.type === type))
const cursors = (events) =>
  events.flatMap(({ type, cursor }) => (cursor && type !== "server.connected" ? [cursor] : []))
const streamed = (events) => events.map(({ properties }) => properties.delta ?? "").join("")

describe("a cluster", () => {
  it("serves a session from nodes that do not run it", async () => {
    const cluster = await newCluster()
    const { nodes, model } = cluster
    const [a, b, c] = nodes
    const first = await cluster.placeOn(a, "work")
    const { session } = first
    await cluster.settled(first)
    await until("the session to rest", async () => !(session in (await c.ok("GET", "/session/status"))))

    const live = await c.events({ sessionID: session })
    const held = await cluster.prompt(b, session, "hold")
    expect(await cluster.runnerOf(held)).toBe("b")
    await until("a delta of the unfinished reply", () => streamed(live) === "re: ")
    for (const node of nodes)
      expect(await node.ok("GET", "/session/status")).toMatchObject({ [session]: { type: "busy" } })
    live.splice(
      0,
      live.findIndex(({ type }) => type === "message.part.delta"),
    )
    model.release(held.text)
    await heard(live, "session.idle")
    expect(await cluster.answer(a, held)).toBe(`re: ${held.text} by b`)

    const [after, ...missed] = cursors(live)
    const resumed = await b.events({ sessionID: session, after })
    await heard(resumed, "session.idle")
    expect(resumed[0].properties.resync).toBeFalsy()
    expect(missed).not.toEqual([])
    await expect.poll(() => cursors(resumed)).toEqual(cursors(live).slice(1))

    const asking = await cluster.prompt(c, session, "ask")
    const request = await until("the request", async () => (await b.ok("GET", "/permission"))[0])
    expect(cluster.effects()).not.toContain(asking.text)
    await c.ok("POST", `/permission/${request.id}/reply`, { reply: "once" })
    expect(await cluster.settled(asking)).toBe("Answered")
    expect(cluster.effects()).toContain(asking.text)

    const doomed = await cluster.prompt(c, session, "hold")
    doomed.expected = "Aborted"
    await cluster.runnerOf(doomed)
    await b.ok("POST", `/session/${session}/abort`)
    await cluster.audit(c)
  })

  it("finishes a killed node's runs within 10 s with no new prompt, and leaves healthy runs alone", async () => {
    const cluster = await newCluster()
    const { nodes, model } = cluster
    const [a, b, c] = nodes
    const load = await cluster.load()
    const healthy = [await cluster.placeOn(a, "hold"), await cluster.placeOn(b, "hold")]
    const [streaming, inTool] = [await cluster.placeOn(c, "hold"), await cluster.blockOn(c)]

    await c.kill()
    model.release(streaming.text)
    const endings = await Promise.all([streaming, inTool].map((input) => cluster.settled(input, 10_000)))
    expect(endings).toEqual(["Answered", "Answered"])
    expect(await cluster.answer(a, streaming)).toMatch(/by [ab]$/)

    await load.stop()
    await cluster.audit(a)
    expect(healthy.map(({ text }) => model.callers(text))).toEqual([["a"], ["b"]])
  })

  it("ends a killed node's commands when their runs are aborted, redirected or deleted before its lease lapses", async () => {
    const url = await postgres.createDatabase()
    const cluster = await startCluster(url)
    const [a, b, c] = cluster.nodes
    const [aborted, redirected, deleted] = [
      await cluster.blockOn(c),
      await cluster.blockOn(c),
      await cluster.blockOn(c),
    ]

    await c.kill()
    // Until the server sees its connection close, the node looks alive, and its commands end only at a second look.
    const living = `SELECT count(*) FROM keelson.owners WHERE ${holdsItsLock}`
    await until("its lock to go", async () => Number(await postgres.client("psql", url, "-Atc", living)) === 2)
    await a.ok("POST", `/session/${aborted.session}/abort`)
    expect(isAlive(aborted.pid)).toBe(false)
    await b.ok("DELETE", `/session/${deleted.session}`)
    expect(isAlive(deleted.pid)).toBe(false)
    await a.ok("POST", `/session/${redirected.session}/prompt_async`, { text: "work_0", delivery: "interrupt" })
    await until("the redirected command to end", () => !isAlive(redirected.pid), 5_000)
  })

  it("takes no write from a node that was frozen, and ends its tools", async () => {
    const cluster = await newCluster()
    const [a, , c] = cluster.nodes
    const load = await cluster.load()
    const [streaming, inTool] = [await cluster.placeOn(c, "hold"), await cluster.blockOn(c)]

    c.signal("SIGSTOP")
    // The rest of the reply waits in the frozen node's socket, ready to be stored as soon as it wakes.
    cluster.model.release(streaming.text)
    await Promise.all([streaming, inTool].map((input) => cluster.settled(input)))
    const stored = (node) =>
      Promise.all([streaming, inTool].map(({ session }) => node.ok("GET", `/session/${session}/message`)))
    const before = await stored(a)
    expect(await cluster.answer(a, streaming)).toMatch(/by [ab]$/)

    c.signal("SIGCONT")
    await until("the tool to end", () => !isAlive(inTool.pid))
    await cluster.settled(await cluster.placeOn(c, "work"))
    await load.stop()
    expect([await stored(a), await stored(c)]).toEqual([before, before])
    await cluster.audit(c)
  })

  it("hands runs over through a rolling restart", async () => {
    const cluster = await newCluster()
    const load = await cluster.load()
    for (const node of cluster.nodes) {
      const [streaming, inTool] = [await cluster.placeOn(node, "hold"), await cluster.blockOn(node)]
      await node.terminate()
      cluster.model.release(streaming.text)
      for (const input of [streaming, inTool]) expect(await cluster.settled(input)).toBe("Answered")
      expect(isAlive(inTool.pid)).toBe(false)
      await node.start()
    }
    await load.stop()
    await cluster.audit(cluster.nodes[0])
  })

  it("lets a node stop while a peer is frozen, and lets that peer stop as soon as it wakes", async () => {
    const cluster = await newCluster()
    const load = await cluster.load()
    for (const [index, node] of cluster.nodes.entries()) {
      const [peer, streaming] = [cluster.nodes.at(index - 1), await cluster.placeOn(node, "hold")]
      node.signal("SIGSTOP")
      cluster.model.release(streaming.text)
      await peer.terminate()
      await peer.start()
      await cluster.settled(streaming)
      node.signal("SIGCONT")
      await node.ready()
      await node.terminate()
      await node.start()
    }
    await load.stop()
    await cluster.audit(cluster.nodes[0])
  })

  it("answers 503 while the database is down, and carries on when it is back", async () => {
    const cluster = await newCluster()
    const { nodes } = cluster
    const load = await cluster.load()
    const [streaming, idle] = [await cluster.placeOn(nodes[0], "hold"), await cluster.create()]

    await postgres.stop()
    cluster.model.release(streaming.text)
    const unavailable = { status: 503, json: { data: { tag: "StorageUnavailable" } } }
    const refuses = async (node) => {
      expect(await cluster.post(node, cluster.draft(idle, "work"))).toMatchObject(unavailable)
      expect(await node.send("GET", "/global/ready")).toMatchObject(unavailable)
      expect(await node.send("GET", "/global/health")).toMatchObject({ status: 200 })
    }
    await Promise.all(nodes.map(refuses))

    await postgres.start()
    await Promise.all(nodes.map((node) => node.ready()))
    expect(await cluster.settled(streaming)).toBe("Answered")
    await load.stop()
    await cluster.audit(nodes[1])
    expect(await nodes[2].ok("GET", `/session/${idle}/message`)).toEqual([])
  })
})
