/** Three nodes under random faults, and an audit of all that they acknowledged. `npm run test:chaos` runs it for longer. */
import { appendFileSync, copyFileSync } from "node:fs"
import { join } from "node:path"
import { afterAll, it, onTestFailed, onTestFinished } from "vitest"
import { makeCable } from "./cable.js"
import { startClients } from "./chaos-clients.js"
import { inflict, planFaults } from "./chaos-faults.js"
import { until } from "./cluster-node.js"
import { startCluster } from "./cluster-world.js"
import { startPostgres } from "./postgres.js"

const seed = Number(process.env.KEELSON_CHAOS_SEED ?? 1)
const count = Number(process.env.KEELSON_CHAOS_FAULTS ?? 5)

const postgres = await startPostgres()
afterAll(postgres.dispose)

it(
  `loses and repeats nothing through ${count} faults of seed ${seed}`,
  { timeout: 180_000 + count * 20_000 },
  async () => {
    const database = await postgres.createDatabase()
    const cables = await Promise.all(Array.from({ length: 3 }, () => makeCable(database, { records: false })))
    const cluster = await startCluster(cables.map(({ url }) => url))
    const { home, nodes, ledger } = cluster
    const note = (line) =>
      appendFileSync(join(home, "faults.log"), `${new Date().toISOString()} ${line}, at ${ledger.length} prompts\n`)
    onTestFailed(async () => {
      console.error(`Run these faults again with: npm run test:chaos -- --seed ${seed} --faults ${count}`)
      copyFileSync(join(postgres.folder, "log"), join(home, "postgres.log"))
      await postgres.start()
      const dump = () => postgres.client("pg_dump", "--file", join(home, "database.sql"), database)
      // The database may still be starting.
      await until("a dump of the database", () =>
        dump().then(
          () => true,
          () => false,
        ),
      )
    })

    const clients = startClients(cluster, seed, 10)
    const over = new AbortController()
    onTestFinished(() => {
      clients.abandon()
      over.abort()
    })
    const targets = Object.fromEntries(nodes.map((node, index) => [node.name, { node, cable: cables[index] }]))
    const plan = planFaults(seed, count, Object.keys(targets))
    await Promise.all([
      clients.talking,
      inflict(plan, { ...targets, database: { postgres } }, { note, signal: over.signal }).then(clients.stop),
    ])

    await Promise.all(nodes.map((node) => node.ready()))
    await cluster.audit(nodes[seed % nodes.length])
    await clients.audit()
    console.log(`Seed ${seed} holds: ${ledger.length} prompts through ${count} faults.`)
  },
)
