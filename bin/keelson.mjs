#!/usr/bin/env node
// Chooses what runs the command: machine code or the sources on Bun, or else the built JavaScript on this Node.
import { spawn } from "node:child_process"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { bun, runBun } from "./bun.mjs"
import { isCheckout, isOlderThanSources, programFor, root } from "./compiled.mjs"

const args = process.argv.slice(2)
// Never read the bunfig.toml (it can preload code) or .env of the folder the user is in. Compiled code reads neither.
const bunFlags = ["--no-orphans", "--no-env-file", `--config=${join(root, "bunfig.toml")}`]
const compiler = [...bunFlags, join(root, "bin/compile.mjs")]
/** A command that ends sooner would not see the build finish, and nothing is left running behind it. */
const compileAfterMs = 20_000

const refuse = (message) => {
  console.error(message)
  process.exit(1)
}

/** For the next start. If it fails, as in a read-only cache, that start runs from the sources as this one does. */
const compileInBackground = (program) =>
  spawn("nice", ["-n", "19", bun, ...compiler, program, "background"], { stdio: "ignore" }).on("error", () => {})

const compile = () => {
  if (args.length > 1) refuse("keelson compile takes no arguments. It compiles the command now, for a faster start.")
  const program = bun && programFor(bun)
  if (!program)
    console.error("The command runs uncompiled here. Compiling needs Linux x64, the bun package and a cache.")
  else if (!existsSync(program)) runBun([...compiler, program])
}

const onBun = () => {
  if (!bun) refuse("KEELSON_RUNTIME is bun, but there is no Bun 1.5 or later here. Run `npm install bun`.")
  const program = process.env.KEELSON_COMPILED === "0" ? undefined : programFor(bun)
  if (program && existsSync(program)) return runBun(["--aot-program-file", program, ...args], { KEELSON_PACKAGE: root })
  // A checkout's sources keep changing, so its npm scripts say when to compile.
  if (program && !isCheckout) setTimeout(compileInBackground, compileAfterMs, program)
  runBun([...bunFlags, join(root, "packages/cli/src/main.ts"), ...args])
}

const onNode = async () => {
  if (Number.parseInt(process.versions.node) < 22) {
    const remedy = bun ? "unset KEELSON_RUNTIME" : "run `npm install bun`"
    refuse(
      `The keelson command needs Node 22 or later, or Bun 1.5. This is Node ${process.versions.node}: upgrade it, or ${remedy}.`,
    )
  }
  const main = join(root, "dist/cli/src/main.js")
  if (!existsSync(main)) refuse(`On Node the command needs its build. Run \`npm run build\` in ${root}`)
  if (isCheckout && isOlderThanSources(main)) console.error("The build is older than the sources. Run `npm run build`.")
  await import(pathToFileURL(main).href)
}

const runtime = process.env.KEELSON_RUNTIME || (bun ? "bun" : "node")
if (args[0] === "compile") compile()
else if (runtime === "bun") onBun()
else if (runtime === "node") await onNode()
else refuse(`KEELSON_RUNTIME must be bun or node, and it is ${JSON.stringify(runtime)}.`)
