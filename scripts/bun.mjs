import "./setup.mjs"
import { runBun } from "../bin/bun.mjs"

runBun(process.argv.slice(2))
