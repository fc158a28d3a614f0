/**
 * Runs a command beside a scratch PostgreSQL server, which it stops afterwards. `{database}` in an argument stands for
 * the URL of an empty database.
 */
import { startPostgres } from "../test/e2e/postgres.js"

const postgres = await startPostgres()
try {
  const url = await postgres.createDatabase()
  const command = process.argv.slice(2).map((word) => word.replaceAll("{database}", url))
  const child = Bun.spawn(command, { stdio: ["inherit", "inherit", "inherit"] })
  for (const signal of ["SIGINT", "SIGTERM"] as const) process.on(signal, () => child.kill(signal))
  process.exitCode = await child.exited
} finally {
  await postgres.dispose()
}
