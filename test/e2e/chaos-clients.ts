/** Clients behind a load balancer, which send each request to any node, and again until one answers. */
import { expect } from "vitest"
import { makeDice } from "./chaos-faults.js"
import { eventsOf, until } from "./cluster-node.js"

/** Faults overlap, so that for a while no node may be able to serve. */
const patienceMs = 90_000

export const startClients = (cluster, seed, count) => {
  const balancer = makeDice(`balancer ${seed}`)
  const anyNode = () => balancer.pick(cluster.nodes)
  let [stopping, abandoned] = [false, false]

  /** Gives the first answer. Silence and 503 are the only refusals that a fault may cause. */
  const insist = (what, request) =>
    until(
      what,
      async () => {
        if (abandoned) throw new Error("The run is over.")
        const answer = await request(anyNode())
        expect([0, 200, 204, 503], `${what}: ${JSON.stringify(answer)}`).toContain(answer.status)
        return [200, 204].includes(answer.status) && answer
      },
      patienceMs,
    )
  const call = async (method, path, body?) =>
    (await insist(`${method} ${path}`, (node) => node.send(method, path, body, 2_000))).json
  const create = async () => (await call("POST", "/session", { title: "chaos" })).id
  const prompt = async (session, kind, more = {}) => {
    const input = { ...cluster.draft(session, kind), ...more }
    await insist(`a node to take ${input.text}`, (node) => cluster.post(node, input, 2_000))
    cluster.ledger.push(input)
    return input
  }
  const settled = ({ session, text }) => call("GET", `/session/${session}/input/${text}?wait=true`)

  /** A reply that was stored without an answer is refused the second time, so this goes by what is still asked. */
  const approve = async (session) => {
    const asked = async () => (await call("GET", "/permission")).find(({ sessionID }) => sessionID === session)
    const { id } = await until(`a request of ${session}`, asked, patienceMs)
    const reply = async () => {
      await anyNode().send("POST", `/permission/${id}/reply`, { reply: "once" }, 2_000)
      return !(await asked())
    }
    await until(`request ${id} to be answered`, reply, patienceMs)
  }

  /** Each gives the session for the next. */
  const turns = {
    work: async (session) => (await settled(await prompt(session, "work")), session),
    queue: async (session) => {
      await prompt(session, "work")
      await settled(await prompt(session, "work", { delivery: "queue" }))
      return session
    },
    approve: async (session) => {
      const input = await prompt(session, "ask")
      await approve(session)
      await settled(input)
      return session
    },
    // An abort that a frozen node holds may be carried out much later, so its session is not used again.
    abort: async (session) => {
      const input = await prompt(session, "hold", { expected: "Aborted" })
      await call("POST", `/session/${session}/abort`)
      await settled(input)
      return create()
    },
  }
  const converse = async (_, index) => {
    const { pick } = makeDice(`client ${index} ${seed}`)
    const habits = [turns.work, turns.work, turns.work, turns.queue, turns.approve, turns.abort]
    let session = await create()
    while (!stopping) session = await pick(habits)(session)
    // One more, so that the last fault is followed by a whole turn.
    await turns.work(session)
  }

  /** One subscriber, which moves to another node every second and resumes from its cursor. */
  const heard = { settled: [], resyncs: 0, cursor: undefined }
  const listenOnce = async () => {
    const query = new URLSearchParams(heard.cursor ? { after: heard.cursor } : {})
    const response = await fetch(`${anyNode().url}/event?${query}`, { signal: AbortSignal.timeout(1_000) })
    if (!response.ok) return
    for await (const { type, properties, cursor } of eventsOf(response)) {
      heard.cursor = cursor ?? heard.cursor
      if (properties.resync) heard.resyncs++
      if (type === "input.settled") heard.settled.push(properties.messageID)
    }
  }
  const listen = async () => {
    while (!abandoned)
      await listenOnce().then(
        () => Bun.sleep(50),
        () => Bun.sleep(50),
      )
  }

  const earlier = cluster.ledger.length
  void listen()
  const talking = until("the subscriber to connect", () => heard.cursor).then(() =>
    Promise.all(Array.from({ length: count }, converse)),
  )
  return {
    /** Lasts until `stop`, and fails as soon as a client does. */
    talking,
    stop: () => void (stopping = true),
    abandon: () => void (stopping = abandoned = true),
    /** The subscriber has heard of every settlement once, with no resync. */
    audit: async () => {
      const texts = cluster.ledger.slice(earlier).map(({ text }) => text)
      const sorted = (list) => list.toSorted((a, b) => a.localeCompare(b))
      await expect.poll(() => sorted(heard.settled), { timeout: 30_000 }).toEqual(sorted(texts))
      expect(heard.resyncs).toBe(0)
    },
  }
}
