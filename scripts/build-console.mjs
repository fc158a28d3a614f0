// Unlike scripts/bun.mjs, this installs nothing, because npm runs it in the middle of an install.
import { runBun } from "../bin/bun.mjs"

runBun(["scripts/build-console.ts"])
