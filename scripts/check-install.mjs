// Proves that the committed package works outside its checkout, installed from a tarball and from a git URL.
// Name some of tarball, light and git to check only those. Everything happens in a temporary folder, which is kept if a check fails.
import assert from "node:assert/strict"
import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { fileURLToPath, pathToFileURL } from "node:url"

const checkout = fileURLToPath(new URL("..", import.meta.url))
const root = mkdtempSync(join(tmpdir(), "keelson-install-"))
const clone = join(root, "clone")

// npm tells its scripts where their package is, and a nested npm would believe it.
const npmEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package_|lifecycle_|config_local_prefix)/i.test(name)),
)
// No key and no config, so that the demo model answers.
const userEnv = { PATH: process.env.PATH, HOME: join(root, "home"), KEELSON_TRUST_PROJECT: "1" }

const run = (cwd, env, command, ...args) => {
  const result = spawnSync(command, args, { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] })
  const output = result.error?.message ?? result.stdout + result.stderr
  assert.equal(result.status, 0, `${command} ${args.join(" ")} failed in ${cwd}:\n${output}`)
  return result.stdout
}

const install = (name, ...args) => {
  const project = join(root, name)
  mkdirSync(project)
  writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }))
  run(project, npmEnv, "npm", "install", "--no-audit", "--no-fund", ...args)
  cpSync(join(checkout, "scripts/consumer"), project, { recursive: true })
  return project
}

const packagesNamed = (project, name) =>
  Object.keys(JSON.parse(readFileSync(join(project, "package-lock.json"), "utf8")).packages).filter((path) =>
    path.endsWith(`node_modules/${name}`),
  )

// On Node 20 this finds a later one, which the library's SQLite and server need.
const node = run(checkout, npmEnv, "scripts/find-node.sh").trim()
const installed = (project, path = "") => join(project, "node_modules/keelson", path)
const bun = (project) => join(project, "node_modules/.bin/bun")

const answers = (project, runtime, file) => assert.equal(run(project, userEnv, runtime, file).trim(), "Answered")

/** Starts a server that prints its address, and gives that to `use`. */
const serving = async (cwd, [command, ...args], use, env = userEnv) => {
  const server = spawn(command, args, {
    cwd,
    env: { ...env, PORT: "0" },
    stdio: ["ignore", "pipe", "inherit"],
  })
  const exited = once(server, "exit")
  try {
    const printed = new Promise((resolve) =>
      server.stdout.on("data", (text) => /http:\/\/[\d.:]+/.test(text) && resolve(text)),
    )
    const banner = await Promise.race([printed, exited])
    const [url] = /http:\/\/[\d.:]+/.exec(banner) ?? assert.fail(`${args.join(" ")} did not start in ${cwd}`)
    await use(url)
  } finally {
    server.kill()
    await exited
  }
}

const serves = async (url, type) => {
  const response = await fetch(url)
  assert.equal(response.status, 200, url)
  assert.match(response.headers.get("content-type"), type)
  return response.text()
}

/** Sends what `useChat` sends. */
const chats = async (url, headers = {}, answer = /demo model/) => {
  const messages = [{ id: "first", role: "user", parts: [{ type: "text", text: "hello" }] }]
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body: JSON.stringify({ id: "chat", trigger: "submit-message", messages }),
  })
  const stream = await response.text()
  const chunks = [...stream.matchAll(/^data: (\{.*)$/gm)].map(([, json]) => JSON.parse(json))
  assert.match(chunks.map((chunk) => chunk.delta ?? "").join(""), answer, stream)
}

const commandWorks = (runtime) => async (project) => {
  const launcher = join(project, "node_modules/.bin/keelson")
  assert.match(run(project, userEnv, runtime, launcher, "run", "hello"), /demo model/)
  await serving(project, [runtime, launcher, "serve", "--port", "0"], (url) =>
    serves(`${url}/console/main.js`, /javascript/),
  )
}

const compilesIntoTheCache = async (project) => {
  if (process.platform !== "linux" || process.arch !== "x64") return
  run(project, userEnv, join(project, "node_modules/.bin/keelson"), "compile")
  assert.match(readdirSync(join(userEnv.HOME, ".cache/keelson/compiled")).join(), /^[^,]+\.aot$/)
  await commandWorks(process.execPath)(project)
}

const isLight = (project) => {
  const megabytes = (path) => (Number.parseInt(run(project, userEnv, "du", "-sk", path)) * 1024) / 1e6
  const size = megabytes("node_modules") - megabytes("node_modules/effect")
  assert.ok(size <= 50, `It takes ${size} MB beside effect.`)
  console.log(`    ${size.toFixed(1)} MB beside effect`)
}

const linksOpen = (project) => {
  const docs = readdirSync(installed(project, "docs")).filter((name) => name.endsWith(".md"))
  const broken = ["README.md", ...docs.map((name) => `docs/${name}`)].flatMap((page) =>
    [...readFileSync(installed(project, page), "utf8").matchAll(/\]\(([\w./-]+)(?:#[\w-]*)?\)/g)]
      .filter(([, link]) => !existsSync(installed(project, join(dirname(page), link))))
      .map(([, link]) => `${page}: ${link}`),
  )
  assert.deepEqual(broken, [])
}

/** With `skipLibCheck` off, a declaration that needs a type which the user lacks is an error, and not a silent `any`. */
const typesCheck = (types) => (project) => {
  const { exports } = JSON.parse(readFileSync(installed(project, "package.json"), "utf8"))
  const imports = Object.keys(exports)
    .filter((path) => path !== "./package.json")
    .map((path, index) => `export type * as m${index} from "keelson${path.slice(1)}"\n`)
  writeFileSync(join(project, "subpaths.ts"), imports.join(""))
  const tsc = join(clone, "node_modules/.bin/tsc")
  run(project, npmEnv, tsc)
  const flags = ["--types", types, "--typeRoots", join(clone, "node_modules/@types")]
  run(project, npmEnv, tsc, ...flags)
  const { stdout } = spawnSync(tsc, [...flags, "--noEmit", "--skipLibCheck", "false"], {
    cwd: project,
    encoding: "utf8",
  })
  assert.deepEqual(
    stdout.split("\n").filter((line) => line.startsWith("node_modules/keelson/")),
    [],
  )
}

/** Follows the desk's README, on the Node that it asks for. */
const deskRunsOnNode = async (project) => {
  // npm needs this user's settings, and the desk must find no key or database among them.
  const unset = { ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "", DATABASE_URL: "" }
  const env = { ...npmEnv, ...unset, PATH: `${dirname(node)}:${npmEnv.PATH}` }
  const answersAda = async (url) => {
    assert.match(await serves(url, /html/), /Harbour Outfitters/)
    await chats(`${url}/agent/chat`, { cookie: "person=ada" }, /look up your orders/)
  }
  await serving(project, [node, "node_modules/.bin/keelson", "desk"], answersAda, env)
  rmSync(join(project, "desk"), { recursive: true })
  cpSync(installed(project, "examples/server.mjs"), join(project, "readme.mjs"))
  run(project, npmEnv, "npm", "install", "--no-audit", "--no-fund", "--omit=optional", "@hono/node-server@2.2.0")
  await serving(project, [node, "readme.mjs"], (url) => chats(`${url}/chat`, { authorization: "Bearer demo" }))
}

const everywhere = {
  "there is one copy of effect": (project) =>
    assert.deepEqual(packagesNamed(project, "effect"), ["node_modules/effect"]),
  "no compiled command is shipped": (project) => assert.ok(!existsSync(installed(project, "dist/compiled"))),
  "the types check without Bun's": typesCheck("node"),
  [`keelson/engine runs on Node ${process.versions.node}`]: (project) =>
    answers(project, process.execPath, "out/use-engine.js"),
  [`keelson/client sends a prompt on Node ${process.versions.node}`]: (project) =>
    assert.equal(run(project, userEnv, process.execPath, "out/use-client.js").trim(), "accepted"),
}

const withBun = {
  "the command answers and serves its console": commandWorks(process.execPath),
  "keelson/engine runs on Bun": (project) => answers(project, bun(project), "use-engine.ts"),
  "keelson/host runs on Bun": (project) => answers(project, bun(project), "use-host.ts"),
}

mkdirSync(userEnv.HOME)
run(root, npmEnv, "git", "clone", "--quiet", checkout, clone)
run(clone, npmEnv, "npm", "pack", "--pack-destination", root)
const tarball = join(
  root,
  readdirSync(root).find((name) => name.endsWith(".tgz")),
)

const installs = {
  light: {
    args: ["--omit=optional", tarball],
    checks: {
      "it takes at most 50 MB beside effect": isLight,
      "the manual's links open": linksOpen,
      ...everywhere,
      "keelson/host runs on Node 22 or later": (project) => answers(project, node, "out/use-host.js"),
      "the command answers and serves its console on Node 22 or later": commandWorks(node),
      "the support desk and the README's server answer a chat on Node 22 or later": deskRunsOnNode,
    },
  },
  tarball: {
    args: [tarball],
    checks: {
      ...everywhere,
      "the types check with Bun's": typesCheck("bun"),
      ...withBun,
      "the command compiles into the cache, and runs from there": compilesIntoTheCache,
    },
  },
  git: { args: [`git+${pathToFileURL(clone).href}`], checks: { ...everywhere, ...withBun } },
}

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(installs)) {
  const { args, checks } = installs[name] ?? assert.fail(`${name} is none of ${Object.keys(installs).join(", ")}`)
  const project = install(name, ...args)
  for (const [claim, check] of Object.entries(checks)) {
    try {
      await check(project)
      console.log(`ok  ${name}: ${claim}`)
    } catch (error) {
      console.log(`FAILED  ${name}: ${claim}\n${error.message}`)
      process.exitCode = 1
    }
  }
}
if (process.exitCode) console.log(`The projects are kept in ${root}`)
else rmSync(root, { recursive: true })
