// Proves that the committed package works outside its checkout, installed from a tarball and from a git URL.
// Everything happens in a temporary folder, which is kept if a check fails.
import assert from "node:assert/strict"
import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { fileURLToPath, pathToFileURL } from "node:url"

const checkout = fileURLToPath(new URL("..", import.meta.url))
const root = mkdtempSync(join(tmpdir(), "keelson-install-"))
const clone = join(root, "clone")

// npm tells its scripts where their package is, and a nested npm would believe it.
const npmEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package_|lifecycle_|config_local_prefix)/i.test(name)),
)
// No key and no config, so that the demo model answers.
const userEnv = { PATH: process.env.PATH, HOME: join(root, "home") }

const run = (cwd, env, command, ...args) => {
  const result = spawnSync(command, args, { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] })
  const output = result.error?.message ?? result.stdout + result.stderr
  assert.equal(result.status, 0, `${command} ${args.join(" ")} failed in ${cwd}:\n${output}`)
  return result.stdout
}

const install = (name, source) => {
  const project = join(root, name)
  mkdirSync(project)
  writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }))
  run(project, npmEnv, "npm", "install", "--no-audit", "--no-fund", source)
  cpSync(join(checkout, "scripts/consumer"), project, { recursive: true })
  return project
}

const packagesNamed = (project, name) =>
  Object.keys(JSON.parse(readFileSync(join(project, "package-lock.json"), "utf8")).packages).filter((path) =>
    path.endsWith(`node_modules/${name}`),
  )

const answersThroughEngine = (runtime, file) => (project) =>
  assert.equal(run(project, userEnv, runtime(project), file).trim(), "Answered")

const servesTheConsole = async (project) => {
  const keelson = join(project, "node_modules/.bin/keelson")
  const server = spawn(keelson, ["serve", "--port", "0"], {
    cwd: project,
    env: userEnv,
    stdio: ["ignore", "pipe", "inherit"],
  })
  try {
    const [banner] = await once(server.stdout, "data")
    const script = await fetch(`${/http:\S+/.exec(banner)[0]}/console/main.js`)
    assert.match(`${script.status} ${script.headers.get("content-type")}`, /^200 .*javascript/)
  } finally {
    server.kill()
    await once(server, "exit")
  }
}

const isCompiled = (project) => {
  const script = `import { bun } from "./bun.mjs"; import { isCompiled } from "./compiled.mjs"; console.log(isCompiled(bun))`
  const answer = run(
    join(project, "node_modules/keelson/bin"),
    userEnv,
    process.execPath,
    "--input-type=module",
    "-e",
    script,
  )
  assert.equal(answer.trim(), String(process.platform === "linux" && process.arch === "x64"))
}

const checks = {
  "the command is compiled where it can be": isCompiled,
  "keelson serve has its console": servesTheConsole,
  "keelson run hello answers": (project) =>
    assert.match(run(project, userEnv, join(project, "node_modules/.bin/keelson"), "run", "hello"), /demo model/),
  "there is one copy of effect": (project) =>
    assert.deepEqual(packagesNamed(project, "effect"), ["node_modules/effect"]),
  "keelson/engine and keelson/host have their types": (project) =>
    run(project, npmEnv, join(clone, "node_modules/.bin/tsc")),
  "keelson/engine runs on Bun": answersThroughEngine(
    (project) => join(project, "node_modules/.bin/bun"),
    "use-engine.ts",
  ),
  "keelson/host runs on Bun": answersThroughEngine((project) => join(project, "node_modules/.bin/bun"), "use-host.ts"),
  [`keelson/engine runs on Node ${process.versions.node}`]: answersThroughEngine(
    () => process.execPath,
    "out/use-engine.js",
  ),
}

mkdirSync(userEnv.HOME)
run(root, npmEnv, "git", "clone", "--quiet", checkout, clone)
run(clone, npmEnv, "npm", "pack", "--pack-destination", root)
const tarball = readdirSync(root).find((name) => name.endsWith(".tgz"))

const sources = { tarball: join(root, tarball), git: `git+${pathToFileURL(clone).href}` }
for (const [name, source] of Object.entries(sources)) {
  const project = install(name, source)
  for (const [claim, check] of Object.entries(checks)) {
    await Promise.resolve(check(project))
    console.log(`ok  ${name}: ${claim}`)
  }
}
rmSync(root, { recursive: true })
