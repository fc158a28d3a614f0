// Runs on Bun. Compiles the command to machine code, which needs no warm-up, and starts sooner and in less memory.
import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs"
import { basename, dirname, join } from "node:path"
import { isCheckout, root } from "./compiled.mjs"

const [program, mode] = process.argv.slice(2)
const folder = dirname(program)
const draft = `${program}.${process.pid}`
/** Another project may still use an older program of the cache. If so, it builds that again. */
const keptFor = isCheckout ? 0 : 30 * 24 * 60 * 60 * 1000

const entries = () => readdirSync(folder).map((name) => join(folder, name))
const isBeingBuilt = (path) => existsSync(`/proc/${/\.aot\.(\d+)$/.exec(path)?.[1]}`)
const isWanted = (path) =>
  path.endsWith(".aot")
    ? path === program || Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) < keptFor
    : isBeingBuilt(path)

const staticSchemas = {
  name: "static schemas",
  setup: (bundler) =>
    bundler.onLoad({ filter: /store.src.compile-schemas\.ts$/ }, async () => {
      const { compile } = await import("effect/schema/SchemaAOTCompiler")
      const { compiledSchemas } = await import("../packages/store/src/rows.ts")
      return { loader: "js", contents: compile(compiledSchemas.map((ast) => ({ ast, operations: ["is", "decode"] }))) }
    }),
}

/** Built aside, synced and then renamed, so that neither a crash nor a command that starts meanwhile finds half of it. */
const build = async () => {
  const outfile = join(draft, basename(program))
  mkdirSync(draft, { recursive: true })
  // The compiler checks types, by the options in tsconfig.json.
  process.chdir(root)
  await Bun.build({
    entrypoints: [join(root, "packages/cli/src/compiled/main.ts")],
    define: { "import.meta.resolve": "globalThis.resolveInPackage" },
    plugins: [staticSchemas],
    compile: {
      outfile,
      aot: true,
      runtime: false,
      execArgv: ["--no-orphans"],
      // The console is bundled as the command runs, and its imports are found through these.
      autoloadPackageJson: true,
    },
  })
  const file = openSync(outfile)
  fsyncSync(file)
  closeSync(file)
  renameSync(outfile, program)
}

try {
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  for (const path of entries()) if (!isWanted(path)) rmSync(path, { recursive: true, force: true })
  const isLeftToAnother = mode === "background" && entries().some(isBeingBuilt)
  if (!existsSync(program) && !isLeftToAnother) {
    console.error("Compiling the keelson command, which takes a few seconds.")
    await build().finally(() => rmSync(draft, { recursive: true, force: true }))
  }
} catch (error) {
  console.error(
    ...(error.errors ?? [error.message]),
    `\nNothing was compiled into ${folder}. The command will run from its sources.`,
  )
  // `npm start` and `npm test` go on without it.
  process.exitCode = isCheckout ? 0 : 1
}
