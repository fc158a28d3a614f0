/** The launcher as it is installed, around a one-line command that compiles in a moment. */
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { describe, expect, it } from "vitest"
import { makeWorld } from "../cli/world.js"

const checkout = join(import.meta.dirname, "../..")

const install = (dependencies, env = {}) => {
  const { project, launch } = makeWorld(env)
  const put = (path, text) => {
    mkdirSync(dirname(join(project, path)), { recursive: true })
    writeFileSync(join(project, path), text)
  }
  for (const name of ["bin", "bunfig.toml", "package.json"])
    cpSync(join(checkout, name), join(project, name), { recursive: true })
  put("packages/cli/src/main.ts", 'console.log("sources")')
  put("packages/cli/src/compiled/main.ts", 'console.log("compiled")')
  put("dist/cli/src/main.js", 'console.log("node", ...process.argv.slice(2))')
  mkdirSync(join(project, "node_modules"))
  for (const name of dependencies)
    symlinkSync(join(checkout, "node_modules", name), join(project, "node_modules", name))
  const node = (...args) => launch("node", args).done
  return {
    put,
    cached: () => readdirSync(join(project, "../.cache/keelson/compiled")),
    keelson: (...args) => node("bin/keelson.mjs", ...args),
    /** Hides any Bun on the PATH, and gives Node another version. */
    onNode: (version) => {
      put(
        "as.cjs",
        `process.env.PATH = "/nowhere"; Object.defineProperty(process.versions, "node", { value: "${version}" })`,
      )
      return node("--require", "./as.cjs", "bin/keelson.mjs", "run")
    },
  }
}

const withBun = ["effect", "bun", "@oven"]

it("runs on Node 22 when there is no Bun, or when it is told to", async () => {
  const ran = { code: 0, stdout: "node run\n", stderr: "" }
  expect(await install(["effect"]).onNode("22.13.0")).toEqual(ran)
  expect(await install(withBun, { KEELSON_RUNTIME: "node" }).onNode("24.0.0")).toEqual(ran)
})

it("says what to install on Node 20 without Bun", async () => {
  const stderr = expect.stringMatching(/needs Node 22.*This is Node 20\.1\.0.*npm install bun/)
  expect(await install(["effect"]).onNode("20.1.0")).toEqual({ code: 1, stdout: "", stderr })
})

describe.runIf(process.platform === "linux" && process.arch === "x64")("the compiled command", () => {
  it("is not waited for, is built once by several at a time, and is dropped when a source changes", async () => {
    const { keelson, cached, put } = install(withBun)
    expect((await keelson()).stdout).toBe("sources\n")
    expect(await Promise.all([keelson("compile"), keelson("compile")])).toMatchObject([{ code: 0 }, { code: 0 }])
    expect(cached()).toEqual([expect.stringMatching(/\.aot$/)])
    expect((await keelson()).stdout).toBe("compiled\n")
    put("packages/cli/src/main.ts", 'console.log("changed")')
    expect((await keelson()).stdout).toBe("changed\n")
  })

  it("is done without when the cache cannot be written", async () => {
    const { keelson } = install(withBun, { XDG_CACHE_HOME: join(checkout, "package.json") })
    expect(await keelson("compile")).toMatchObject({ code: 1, stderr: expect.stringContaining("ENOTDIR") })
    expect(await keelson()).toEqual({ code: 0, stdout: "sources\n", stderr: "" })
  })
})
