/** The newest message wins: a redirect cancels the work in flight, and every input still settles. */
import { Effect, Stream } from "effect"
import { Engine, Sessions } from "keelson/engine"
import { demoModel } from "keelson/providers"

const program = Effect.gen(function* () {
  const sessions = yield* Sessions
  const { id } = yield* sessions.create()
  const events = yield* sessions.subscribe({ sessionID: id })

  const send = Effect.fn(function* (text: string, delivery: "auto" | "queue" = "auto") {
    const { _tag, intent, messageID } = yield* sessions.promptAsync(id, { text, delivery })
    console.log(`${_tag} as ${intent}: ${text}`)
    return { text, messageID }
  })

  const job = yield* send("Run the slow job")
  // Wait for the reply's first words, so that there is something to cancel.
  yield* events.pipe(
    Stream.filter(({ type }) => type === "message.part.delta"),
    Stream.runHead,
  )
  const amendment = yield* send("ok, but use pnpm")
  const later = yield* send("Write the changelog", "queue")
  const redirect = yield* send("stop, say hello instead")

  console.log()
  for (const { text, messageID } of [job, amendment, later, redirect]) {
    const settlement = yield* sessions.settled(id, messageID)
    console.log(`${settlement._tag}: ${text}`)
  }
})

await program.pipe(Effect.scoped, Effect.provide(Engine.layer({ models: demoModel() })), Effect.runPromise)
