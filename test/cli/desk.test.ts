/** `keelson desk`, with stand-ins for npm and for the Node that would run the desk. `npm run test:install` uses the real ones. */
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, it } from "vitest"
import { launcher, makeWorld } from "./world.js"

const example = join(import.meta.dirname, "../../examples/support-desk")
const folders = process.env.PATH.split(":").filter((folder) => !folder.includes("bun-node"))
const node = folders.map((folder) => join(folder, "node")).find(existsSync)

const makeProject = ({ version = "v22.18.0", npm = "" } = {}) => {
  const { project, launch } = makeWorld()
  const put = (path, text) => {
    mkdirSync(dirname(join(project, path)), { recursive: true })
    writeFileSync(join(project, path), text, { mode: 0o755 })
  }
  put("node_modules/keelson/package.json", "{}")
  put("../bin/node", `#!/bin/sh\necho ${version}`)
  put("../bin/npm", `#!/bin/sh\necho "npm $1 in \${PWD##*/}$npm_config_local_prefix"\n${npm}`)
  const env = { PATH: [join(project, "../bin"), ...folders].join(":"), npm_config_local_prefix: project }
  return {
    put,
    read: (path) => readFileSync(join(project, path), "utf8"),
    list: (path) => readdirSync(join(project, path)),
    desk: (...args) => launch(node, [launcher, "desk", ...args], { env }),
  }
}

const refusal = (words) => ({ code: 1, stdout: "", stderr: expect.stringMatching(words) })

it("copies, installs and starts the desk, and keeps the user's edits the next time", async () => {
  const { desk, put, read } = makeProject()
  const ran = { code: 0, stdout: "npm install in my desk\nnpm start in my desk\n" }
  expect(await desk("apps/my desk").done).toMatchObject(ran)
  for (const name of ["app/agent/[...path]/route.ts", ".gitignore"])
    expect(read(`apps/my desk/${name}`)).toBe(readFileSync(join(example, name), "utf8"))
  put("apps/my desk/desk.ts", "mine")
  expect(await desk("apps/my desk").done).toMatchObject(ran)
  expect(read("apps/my desk/desk.ts")).toBe("mine")
})

it("leaves alone a folder that holds something else, and a file", async () => {
  const { desk, put, list, read } = makeProject()
  put("desk/desk.ts", "mine")
  put("desk/package.json", "{}")
  expect(await desk().done).toEqual(refusal(/holds other files/))
  expect(await desk("desk/desk.ts").done).toEqual(refusal(/not a directory/i))
  expect([list("desk").sort(), read("desk/desk.ts")]).toEqual([["desk.ts", "package.json"], "mine"])
})

it("copies nothing to where it could not run", async () => {
  const { desk, list } = makeProject({ version: "v22.17.1" })
  expect(await desk().done).toEqual(refusal(/needs Node 22\.18.*has v22\.17\.1/))
  expect(await desk("../outside").done).toEqual(refusal(/could not import keelson/))
  expect([...list("."), ...list("..")].filter((name) => /desk|outside/.test(name))).toEqual([])
})

it("shows why the install failed, and starts nothing", async () => {
  const { code, stdout, stderr } = await makeProject({ npm: "echo No network. >&2; exit 1" }).desk().done
  expect({ code, stdout }).toEqual({ code: 1, stdout: "npm install in desk\n" })
  expect(stderr).toMatch(/No network\.\nkeelson: npm install failed/)
})

it.each(["SIGINT", "SIGTERM"])("lets the server close on %s", async (signal) => {
  const npm = `[ $1 = install ] && exit\ntrap 'echo Closed.; exit 143' TERM\nsleep 60 &\necho Ready.\nwait`
  const { child, shows, done } = makeProject({ npm }).desk()
  await shows("stdout", /Ready/)
  child.kill(signal)
  expect(await done).toMatchObject({ code: 0, stdout: expect.stringMatching(/Closed\.\n$/) })
})
