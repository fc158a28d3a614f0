// Bundles the console into dist/, where the command finds it when it runs on Node.
import { bundle, bundleEntries, prebuilt } from "../packages/cli/src/serve/console-files.js"

for (const [name, entry] of Object.entries(bundleEntries)) await Bun.write(prebuilt(name), await bundle(entry))
