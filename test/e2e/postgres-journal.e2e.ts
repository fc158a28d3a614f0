import { Context, Effect, Layer } from "effect"
import { Journal } from "keelson/engine"
import { Postgres } from "keelson/postgres"
import { journalSuite, sharedJournalSuite } from "keelson/testing"
import { afterAll, test } from "vitest"
import { startPostgres } from "./postgres.js"

const server = await startPostgres()
afterAll(server.dispose)

for (const { name, run } of journalSuite) {
  test(name, async () => Effect.runPromise(Effect.provide(run, Postgres.layer({ url: await server.createDatabase() }))))
}

for (const { name, run } of sharedJournalSuite) {
  test(`two nodes that start together: ${name}`, async () => {
    const url = await server.createDatabase()
    const node = () => Effect.map(Layer.build(Postgres.layer({ url })), Context.get(Journal))
    const nodes = Effect.all([node(), node()], { concurrency: 2 })
    await Effect.runPromise(Effect.scoped(Effect.flatMap(nodes, ([one, two]) => run(one, two))))
  })
}
