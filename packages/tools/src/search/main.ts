/** The search process: one query in its argument, one JSON answer on its output. */
import { scan } from "./scan.js"

try {
  process.stdout.write(JSON.stringify(scan(JSON.parse(process.argv[2] ?? ""))))
} catch (error) {
  process.stderr.write(error instanceof Error ? error.message : String(error))
  process.exitCode = 1
}
