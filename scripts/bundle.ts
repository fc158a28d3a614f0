/** Bundles the command with its bytecode, which starts sooner and in less memory than its sources do. */
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { bundleFolder, sourceStamp } from "../bin/bundle.mjs"

const stamp = sourceStamp()
// Built aside and moved into place, so that a command that starts meanwhile never finds half of it.
const draft = `${bundleFolder}.${process.pid}`
await Bun.build({
  entrypoints: [join(import.meta.dir, "../packages/cli/src/main.ts")],
  outdir: draft,
  naming: "keelson.cjs",
  target: "bun",
  format: "cjs",
  bytecode: true,
  // Bytecode needs CommonJS, which has no `import.meta`.
  define: { "import.meta.resolve": "resolveFromBundle", "import.meta.env": "process.env" },
  banner:
    'function resolveFromBundle(id) { return Bun.pathToFileURL(Bun.resolveSync(id, require("node:path").dirname(Bun.main))).href }',
  minify: { whitespace: true, syntax: true },
})
writeFileSync(join(draft, "stamp"), stamp)
rmSync(bundleFolder, { recursive: true, force: true })
mkdirSync(join(bundleFolder, ".."), { recursive: true })
renameSync(draft, bundleFolder)
