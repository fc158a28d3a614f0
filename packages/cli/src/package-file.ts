/** Finds a file of the installed package. A module's own URL would not do, since the command also runs compiled. */
import { fileURLToPath } from "node:url"

export const packageFile = (path: string): string =>
  fileURLToPath(new URL(path, import.meta.resolve("keelson/package.json")))
