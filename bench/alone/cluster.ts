/** Turns a second on one, two and three nodes over PostgreSQL, and how soon the others finish a lost node's runs. */
import { existsSync } from "node:fs"
import { startPostgres } from "../../test/e2e/postgres.js"
import { Api, storedText } from "../harness/api.js"
import { range, timed } from "../harness/numbers.js"
import { answerTo, type Rig } from "../harness/rig.js"
import { freePort, type Server } from "../harness/server.js"
import { check, until } from "../harness/wait.js"
import { workload } from "../harness/workload.js"

const [sessions, turnsEach] = [32, 5]

/** A node that joins takes sessions from the others, and no route says when that is over. */
const rebalanceMs = 2_500

/** Each session's prompts go to the nodes in turn, as they would behind a load balancer. */
async function rate(rig: Rig, nodes: Server[]): Promise<number> {
  const apis = nodes.map(({ url }) => new Api(url))
  const converse = async (session: string, index: number): Promise<void> => {
    for (const turn of range(turnsEach)) await rig.turn(session, 0, apis[(index + turn) % apis.length])
  }
  const measure = () =>
    rig.cost(
      () => rig.sessions(sessions),
      (ids) => Promise.all(ids.map(converse)),
      () => rig.verify(),
    )
  // The first pass warms up the node that has just joined.
  await measure()
  return (sessions * turnsEach * 1000) / (await measure()).wallMs
}

/** From the signal until every run has its answer. All are in the middle of a reply when the node is lost. */
async function takeOver(rig: Rig, lose: () => Promise<void>): Promise<number> {
  const release = rig.holdReplies()
  const runs = (await rig.sessions(sessions)).map((session) => ({ session, prompt: rig.nextPrompt(session) }))
  await Promise.all(runs.map(({ session, prompt }) => rig.api.promptAsync(session, prompt)))
  await until("every run to start", () => rig.model.calls.length >= sessions)
  const allIdle = async () => Bun.deepEquals((await rig.api.call("GET", "/session/status")).body, {})
  const ms = await timed(async () => {
    await lose()
    release()
    await until("every run to finish", allIdle, 30_000)
  })
  check(rig.model.calls.length > sessions, "the lost node had no run")
  for (const { session, prompt } of runs) {
    const stored = (await rig.api.messages(session)).map(storedText)
    check(stored[0] === prompt && stored.at(-1) === answerTo(prompt), "a run was not answered")
  }
  return ms
}

export const cluster = workload({
  units: {
    rate_1_node: "turns/s",
    rate_2_nodes: "turns/s",
    rate_3_nodes: "turns/s",
    take_over_sigterm: "ms",
    take_over_sigkill: "ms",
  },
  limits: { take_over_sigkill: { atMost: 10_000 } },
  skip: existsSync("/usr/lib/postgresql") ? undefined : "it needs PostgreSQL (apt-get install postgresql).",
  async run(rig) {
    const database = rig.server.keep(await startPostgres()).url()
    const join = async (node: Server): Promise<void> => {
      await node.start({ KEELSON_DATABASE: database, KEELSON_CLUSTER_LISTEN: `127.0.0.1:${freePort()}` })
      await Bun.sleep(rebalanceMs)
    }
    const nodes: Server[] = []
    const rateWith = async (node: Server): Promise<number> => {
      await join(node)
      nodes.push(node)
      return rate(rig, nodes)
    }
    const third = rig.server.sibling()
    return {
      rate_1_node: await rateWith(rig.server),
      rate_2_nodes: await rateWith(rig.server.sibling()),
      rate_3_nodes: await rateWith(third),
      take_over_sigterm: await takeOver(rig, () => third.terminate()),
      take_over_sigkill: await join(third).then(() => takeOver(rig, () => third.kill())),
    }
  },
})
