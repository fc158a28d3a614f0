/** What stops a node before it touches the network, and what a single machine never loads. */
import { join } from "node:path"
import { expect, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { Cluster } from "keelson/cluster"
import { demoModel } from "keelson/providers"
import { toolEnv } from "../../packages/host/src/layers/tool-env.js"
import { makeWorld } from "../cli/world.js"

const database = "postgres://keelson:hunter2@127.0.0.1:1/keelson"

it.effect("refuses a database that is not PostgreSQL", () =>
  Cluster.layer({ database: "keelson.db", models: demoModel() }).pipe(
    Layer.build,
    Effect.flip,
    Effect.map((error) =>
      expect(error).toMatchObject({
        _tag: "ClusterError",
        message: expect.stringContaining("needs a PostgreSQL database"),
      }),
    ),
  ),
)

it.each([
  [["serve", "--cluster-listen", "127.0.0.1:4097"], {}, 1, "A cluster needs a PostgreSQL database"],
  [["serve", "--role", "wbe"], {}, 2, "worker"],
  [["serve"], { KEELSON_ROLE: "wbe" }, 2, "worker"],
  [["migrate"], {}, 2, "--to"],
  [["migrate", "--to", "other.db"], {}, 2, "--to must be a postgres:// URL"],
  [["migrate", "--to", database], { KEELSON_DATABASE: database }, 2, "Name the file with --database"],
  [["migrate", "--to", database], {}, 1, "there is no such file"],
])("keelson %j with %j says what is wrong", async (args, env, code, says) => {
  const { stderr, ...result } = await makeWorld(env).keelson(...args)
  expect([result.code, stderr]).toEqual([code, expect.stringContaining(says)])
  expect(stderr).not.toContain("hunter2")
})

it("warns once of an address that it no longer needs", async () => {
  const { stdout, stderr } = await makeWorld().keelson("serve", "--cluster-listen", "127.0.0.1:4097")
  expect((stdout + stderr).match(/needs no address or secret/g)).toHaveLength(1)
})

it("tools get no way into the cluster, however weak its password", () => {
  const cluster = { KEELSON_DATABASE: database, KEELSON_CLUSTER_LISTEN: "a:1", KEELSON_CLUSTER_SECRET: "s" }
  expect(toolEnv({ ...cluster, TERM: "xterm" }, [])).toEqual({ TERM: "xterm" })
  expect(toolEnv({ KEELSON_DATABASE: "/data/keelson.db" }, [])).toEqual({ KEELSON_DATABASE: "/data/keelson.db" })
})

it("a server on SQLite imports neither the cluster nor the PostgreSQL driver", async () => {
  const loadedBy = async (module) => {
    const path = JSON.stringify(join(import.meta.dirname, "../../packages", module))
    const script = `await import(${path}); console.log(Object.keys(require.cache).join("\\n"))`
    const loaded = await Bun.$`${process.execPath} -e ${script}`.text()
    return loaded
      .replaceAll(process.cwd(), "")
      .split("\n")
      .filter((file) => /\/(cluster|sql-pg|postgres)\//.test(file))
  }
  expect(await loadedBy("cli/src/serve/serve.ts")).toEqual([])
  expect(await loadedBy("cluster/src/index.ts")).not.toEqual([])
})
