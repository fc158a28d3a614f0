import { execFile } from "node:child_process"
import { mkdtempSync, readdirSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { promisify } from "node:util"
import { expect, it, onTestFinished } from "vitest"
import { unexportedTypes } from "./unexported-types.js"

it("the declarations build, and every type that a public signature names is exported", async () => {
  const folder = mkdtempSync(join(tmpdir(), "keelson-types-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const flags = ["-p", "tsconfig.build.json", "--emitDeclarationOnly", "--outDir", folder]
  await promisify(execFile)("node_modules/.bin/tsc", flags, { cwd: join(import.meta.dirname, "../..") })
  const subpaths = [...readdirSync(folder).map((name) => `${name}/src`), "protocol/src/api", "store/src/postgres"]
  const missing = unexportedTypes(
    folder,
    subpaths.map((path) => `${path}/index.d.ts`),
  )
  expect(missing).toEqual([])
}, 180_000)
