/** The console's files. Bun bundles them from source, and Node, which has no bundler, reads what the build made. */
import { readFile } from "node:fs/promises"
import { packageFile } from "../package-file.js"

const sourceOf = (name: string): string => packageFile(`packages/console/src/${name}`)

export const bundleEntries = { "main.js": "main.tsx", "main.css": "styles/main.css" }
type Bundle = keyof typeof bundleEntries
export type ConsoleFile = Bundle | "index.html" | "icon.svg"

export const prebuilt = (name: string): string => packageFile(`dist/console/bundled/${name}`)

export const bundle = async (entry: string): Promise<Uint8Array> => {
  const { outputs } = await Bun.build({
    entrypoints: [sourceOf(entry)],
    target: "browser",
    minify: true,
    // This condition leads to keelson's sources, which a fresh clone has as well as an installed package.
    conditions: ["bun"],
    jsx: { runtime: "automatic", importSource: "preact", development: false },
  })
  return new Blob(outputs).bytes()
}

export const loadConsoleFile = (name: ConsoleFile): Promise<Uint8Array> => {
  if (name === "index.html" || name === "icon.svg") return readFile(sourceOf(name))
  return process.versions.bun === undefined ? readFile(prebuilt(name)) : bundle(bundleEntries[name])
}
