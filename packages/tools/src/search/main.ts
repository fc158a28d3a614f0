/** The search process: one query on its input, one JSON answer on its output. */
import { readFileSync } from "node:fs"
import { scan } from "./scan.js"

try {
  process.stdout.write(JSON.stringify(scan(JSON.parse(readFileSync(0, "utf8")))))
} catch (error) {
  process.stderr.write(error instanceof Error ? error.message : String(error))
  process.exitCode = 1
}
