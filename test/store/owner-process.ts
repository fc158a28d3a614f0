/** A process that appends one commit, prints its owner name and stays until it is killed. */
import { Effect } from "effect"
import { entry } from "../../packages/testing/src/journal/samples.js"
import { open } from "./scratch.js"

await Effect.gen(function* () {
  const { journal, presence } = yield* open(process.argv[2] ?? "")
  yield* journal.append(entry(presence.self, 1))
  console.log(presence.self)
  yield* Effect.promise(() => Bun.stdin.text())
}).pipe(Effect.scoped, Effect.runPromise)
