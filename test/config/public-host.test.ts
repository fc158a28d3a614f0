/** `keelson/host`, as a program uses it. */
import { execFile } from "node:child_process"
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import { Effect, Layer, Redacted } from "effect"
import { Sessions } from "keelson/engine"
import { ConfigError, Host } from "keelson/host"
import { expect, it } from "vitest"
import { scratch } from "./scratch.js"

const inRepo = (path) => join(import.meta.dirname, "../..", path)

it("the docs' example follows the config, and shows its warnings", async () => {
  const example = inRepo("examples/host.ts")
  expect(readFileSync(inRepo("docs/library.md"), "utf8")).toContain(readFileSync(example, "utf8"))
  const { directory, env } = scratch({ "keelson.json": { default_agent: "plan", modle: "x" } })
  const printed = await promisify(execFile)(process.execPath, [example], { cwd: directory, env })
  expect(printed).toEqual({ stdout: "plan Answered\n", stderr: expect.stringContaining("modle") })
  expect(existsSync(join(directory, "sessions.db"))).toBe(true)
})

it("opens the database only when the layer is built, and keeps sessions there", async () => {
  const { directory, env } = scratch({})
  const path = join(directory, "kept.db")
  const host = await Effect.runPromise(Host.load({ directory, env, database: Redacted.make(path) }))
  expect(existsSync(path)).toBe(false)
  const use = (act) => Effect.runPromise(Effect.provide(Sessions.use(act), host.layer))
  const { id } = await use((sessions) => sessions.create())
  expect(await use((sessions) => sessions.list({}))).toMatchObject([{ id }])
  expect(existsSync(path)).toBe(true)
})

it("counts the password of a Redacted database URL as a secret", async () => {
  const database = Redacted.make("postgres://keelson:long-password-1@127.0.0.1/keelson")
  const { parts } = await Effect.runPromise(Host.load({ ...scratch({}), database }))
  expect(parts.secrets).toContain("long-password-1")
})

it("fails with the file and line of a broken config", async () => {
  const error = await Effect.runPromise(Effect.flip(Host.load(scratch({ "keelson.json": '{\n"model": }' }))))
  expect(error).toBeInstanceOf(ConfigError)
  expect(error.message).toContain("keelson.json:2")
})

it("refuses to make a cluster on SQLite", async () => {
  const host = await Effect.runPromise(Host.load(scratch({})))
  const error = await Effect.runPromise(Effect.flip(Effect.scoped(Layer.build(host.layerCluster("127.0.0.1:5096")))))
  expect(error.message).toContain("needs a PostgreSQL database")
})
