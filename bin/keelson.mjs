#!/usr/bin/env node
import { join } from "node:path"
import { bun, runBun } from "./bun.mjs"
import { compiledFolder, isCompiled, programFile, root } from "./compiled.mjs"

const args = process.argv.slice(2)
if (process.env.KEELSON_COMPILED !== "0" && isCompiled(bun)) {
  runBun(["--aot-program-file", join(compiledFolder, programFile), ...args], { KEELSON_PACKAGE: root })
} else {
  // Never read the bunfig.toml (it can preload code) or .env of the folder the user is in. Compiled code reads neither.
  const flags = ["--no-orphans", "--no-env-file", `--config=${join(root, "bunfig.toml")}`]
  runBun([...flags, join(root, "packages/cli/src/main.ts"), ...args])
}
