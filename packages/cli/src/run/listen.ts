/** The host's events, carried on from the last cursor when the stream is cut or its reader fell behind. */
import * as Effect from "effect/Effect"
import * as Schedule from "effect/Schedule"
import * as Stream from "effect/Stream"
import type { Event } from "keelson/protocol"
import { CommandFailed } from "../exit.js"
import type { Connection, Problem } from "./connection.js"

/** Long enough for a server to restart and recover the run. */
const reconnection = { schedule: Schedule.spaced("500 millis"), times: 20 }

/** Starts listening at once, so that nothing which follows a prompt is missed. */
export const listen = Effect.fnUntraced(function* (connection: Connection, sessionID: string) {
  let cursor: string | undefined
  const lost = (why: string) =>
    new CommandFailed({ message: `Lost track of session ${sessionID}, which may still be running: ${why}` })

  const remember = (event: Event) => {
    cursor = event.cursor ?? cursor
    const missed = event.type === "server.connected" && event.properties.resync
    return missed ? Effect.fail(lost("the host cannot replay what was missed.")) : Effect.void
  }
  const resume = Effect.suspend(() =>
    cursor === undefined
      ? Effect.fail(lost("the connection was cut."))
      : connection.subscribe(cursor).pipe(
          Effect.retry(reconnection),
          Effect.mapError(({ message }) => lost(message)),
        ),
  )
  const heard = (events: Stream.Stream<Event, Problem>) => Stream.tap(Stream.ignore(events), remember)
  const resumed = Stream.unwrap(Effect.map(Effect.delay(resume, "100 millis"), heard))

  return Stream.concat(heard(yield* connection.subscribe()), Stream.forever(resumed))
})
