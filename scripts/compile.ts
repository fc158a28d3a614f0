/** Compiles the command to machine code, which needs no warm-up, and starts sooner and in less memory than its sources. */
import { renameSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { compiledFolder, isCompiled, programFile, stampFor } from "../bin/compiled.mjs"

// Bun's compiler is experimental, so it is used only where the tests have run on its output.
if (process.platform !== "linux" || process.arch !== "x64" || isCompiled(process.execPath)) process.exit(0)

console.error("Compiling the keelson command, which takes a few seconds.")
const stamp = stampFor(process.execPath)
// Built aside and moved into place, so that a command that starts meanwhile never finds half of it.
const draft = `${compiledFolder}.${process.pid}`
const { success, logs } = await Bun.build({
  entrypoints: [join(import.meta.dir, "../packages/cli/src/compiled/main.ts")],
  define: { "import.meta.resolve": "globalThis.resolveInPackage" },
  throw: false,
  compile: {
    outfile: join(draft, programFile),
    aot: true,
    runtime: false,
    execArgv: ["--no-orphans"],
    // The console is bundled as the command runs, and its imports are found through these.
    autoloadPackageJson: true,
  },
})
if (success) {
  writeFileSync(join(draft, "stamp"), stamp)
  rmSync(compiledFolder, { recursive: true, force: true })
  renameSync(draft, compiledFolder)
} else {
  rmSync(draft, { recursive: true, force: true })
  console.error(...logs.filter(({ level }) => level === "error"), "\nThe command will run from its sources.")
}
