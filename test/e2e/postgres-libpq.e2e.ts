/** The same URL and environment give keelson and psql the same outcome. */
import { execFileSync, spawn } from "node:child_process"
import { appendFileSync, chownSync, readFileSync, writeFileSync } from "node:fs"
import { Effect, Logger } from "effect"
import { SqlClient } from "effect/sql/SqlClient"
import { Postgres } from "keelson/postgres"
import { afterAll, afterEach, expect, test, vi } from "vitest"
import { freePort } from "./free-port.js"
import { startPostgres } from "./postgres.js"

const postgres = await startPostgres()
afterAll(postgres.dispose)
afterEach(() => void vi.unstubAllEnvs())
const { folder, data, port, user } = postgres

for (const name of ["localhost", "client"]) {
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.crt`
  execFileSync("openssl", request.split(" "), { cwd: folder, stdio: "ignore" })
  if (user) chownSync(`${folder}/${name}.key`, user.uid, user.gid)
}
const [root, other] = [`${folder}/localhost.crt`, `${folder}/client.crt`]
writeFileSync(`${folder}/client.pem`, readFileSync(`${folder}/client.key`), { mode: 0o600 })
writeFileSync(`${folder}/pgpass`, `other:*:*:*:no\n127.0.0.1:${port}:*:secret:p@\\:+/\n`, { mode: 0o600 })
const roles = "CREATE USER secret PASSWORD 'p@:+/'; CREATE USER tls; CREATE USER plain; CREATE USER client"
await postgres.client("psql", postgres.url(), "-c", roles)
appendFileSync(
  `${data}/postgresql.conf`,
  `ssl=on\nssl_cert_file='${root}'\nssl_key_file='${folder}/localhost.key'\nssl_ca_file='${other}'\n`,
)
const access = ["host all postgres all trust", "host all secret all scram-sha-256", "hostssl all tls all trust"]
writeFileSync(
  `${data}/pg_hba.conf`,
  [...access, "hostnossl all plain all trust", "hostssl all client all cert", ""].join("\n"),
)
await postgres.stop()
await postgres.start()

const at = (who, query = "", host = "127.0.0.1") => `postgres://${who}@${host}:${port}/postgres?${query}`
const question = `SELECT CASE WHEN ssl THEN 'tls' ELSE 'plain' END || coalesce(current_setting('my.mark', true), '') AS answer
  FROM pg_stat_ssl WHERE pid = pg_backend_pid()`
const ask = (url, sql = question) =>
  SqlClient.use((client) => client.unsafe<{ answer: string }>(sql)).pipe(
    Effect.map(([row]) => row?.answer),
    Effect.provide(Postgres.layerClient({ url })),
    Effect.orElseSucceed(() => "refused"),
    Effect.runPromise,
  )
/** What opening the journal logs, or fails with. */
const said = async (url) => {
  const lines: Array<unknown> = []
  await Effect.void.pipe(
    Effect.provide(Postgres.layer({ url })),
    Effect.catch((error) => Effect.sync(() => lines.push(error.message))),
    Effect.provide(Logger.layer([Logger.make(({ message }) => lines.push(message))])),
    Effect.runPromise,
  )
  return lines.join("\n")
}

test.for<[string, string, Record<string, string>?]>([
  [at("postgres"), "tls"],
  [at("plain"), "plain"],
  [at("postgres", "sslmode=allow"), "plain"],
  [at("tls", "sslmode=allow"), "tls"],
  [at("tls", "sslmode=disable"), "refused"],
  [at("plain"), "refused", { PGSSLMODE: "require" }],
  [at("tls", "sslmode=require"), "tls", { PGSSLMODE: "disable" }],
  [at("postgres", `sslmode=require&sslrootcert=${other}`), "refused"],
  [at("postgres", `sslrootcert=${other}`), "plain"],
  [at("postgres", `sslmode=verify-ca&sslrootcert=${root}`), "tls"],
  [at("postgres", `sslmode=verify-full&sslrootcert=${root}`), "refused"],
  [at("postgres", `sslmode=verify-full&sslrootcert=${root}`, "localhost"), "tls"],
  [at("postgres", "sslmode=verify-ca"), "refused"],
  [at("postgres", "sslmode=verify-full&sslrootcert=system", "localhost"), "refused"],
  [at("client", `sslcert=${other}&sslkey=${folder}/client.pem`), "tls"],
  [at("client"), "refused"],
  [at("secret"), "refused"],
  [at("secret:p%40%3A+%2F"), "tls"],
  [at("secret"), "tls", { PGPASSWORD: "p@:+/" }],
  [at("secret"), "tls", { PGPASSFILE: `${folder}/pgpass` }],
  [at("postgres", "options=-c%20my.mark%3Da+b"), "tlsa+b"],
  ["postgres://", "tls", { PGHOST: "127.0.0.1", PGPORT: `${port}`, PGUSER: "tls", PGDATABASE: "postgres" }],
])("%s is %s with %o", async ([url, outcome, env]) => {
  for (const [name, value] of Object.entries({ HOME: folder, ...env })) vi.stubEnv(name, value)
  const psql = await postgres.client("psql", url, "-wAtc", question).catch(() => "refused")
  expect({ psql: psql.trim(), keelson: await ask(url) }).toEqual({ psql: outcome, keelson: outcome })
})

test.for([
  [at("postgres"), /^$/],
  [at("postgres", "sslmode=require"), /certificate is not verified/],
  [at("postgres", "schema=public"), /does not support the parameter "schema"/],
  [at("postgres", "channel_binding=require"), /channel_binding.*TLS failed/s],
  [at("postgres", "", "127.0.0.1:1,127.0.0.1"), /several hosts/],
] as const)("opening %s says %s", async ([url, text]) => expect(await said(url)).toMatch(text))

test("PgBouncer works in session mode, over a Unix socket too, and is refused in transaction mode", async (context) => {
  const listen = freePort()
  const database = (mode) => `${mode} = host=127.0.0.1 port=${port} dbname=postgres user=postgres pool_mode=${mode}`
  const settings = `listen_addr=127.0.0.1\nlisten_port=${listen}\nunix_socket_dir=${folder}\nauth_type=any`
  const file = `${folder}/pgbouncer.ini`
  writeFileSync(file, `[databases]\n${database("session")}\n${database("transaction")}\n[pgbouncer]\n${settings}\n`)
  const bouncer = spawn("/usr/sbin/pgbouncer", [file], { ...user })
  context.onTestFinished(() => void bouncer.kill())
  await new Promise((resolve, reject) => {
    bouncer.on("error", reject).stderr.on("data", (text) => /process up/.test(text) && resolve(undefined))
  })
  expect(await said(`postgres://postgres@127.0.0.1:${listen}/session`)).toBe("")
  const socket = `postgres://postgres@${encodeURIComponent(folder)}:${listen}/session?application_name=mine`
  const both = "SELECT current_setting('search_path') || current_setting('application_name') AS answer"
  expect(await ask(socket, both)).toBe("keelsonmine")
  expect(await said(`postgres://postgres@127.0.0.1:${listen}/transaction`)).toMatch(/pool_mode=session/)
})
