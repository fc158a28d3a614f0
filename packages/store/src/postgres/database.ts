/** Connections to one PostgreSQL database, whose calls fail soon when the server is down or silent. */
import * as PgConnection from "@effect/sql-pg/PgConnection"
import * as PgPool from "@effect/sql-pg/PgPool"
import * as Effect from "effect/Effect"
import type * as Fiber from "effect/Fiber"
import type { SqlError } from "effect/sql/SqlError"
import { StorageUnavailable } from "keelson/protocol"
import { inRealTime } from "../background.js"
import { DatabaseError, describeCause } from "../database-error.js"
import { withoutPassword } from "../postgres-url.js"
import { resolveTarget } from "./libpq/target.js"
import { sharesSessions } from "./pooler.js"

/** A call that is slow goes on, up to `longestMs`, for as long as the server still takes new connections. */
const patience = { probeEveryMs: 1_000, connect: "2500 millis", longestMs: 30_000 } as const

export const connectionDefaults = { connectTimeout: patience.connect, maxMessageSize: 2 ** 30 }

const sessionSettings = (readonly: boolean) => ({
  // A writer must see what was committed while it waited for its turn.
  default_transaction_isolation: "read committed",
  ...(readonly && { default_transaction_read_only: "on" }),
  lock_timeout: "3s",
  idle_in_transaction_session_timeout: "30s",
  // The server lets go of a vanished machine's locks after about ten seconds.
  tcp_keepalives_idle: "4",
  tcp_keepalives_interval: "2",
  tcp_keepalives_count: "3",
  tcp_user_timeout: "10000",
})

const rootCause = (error: unknown): unknown =>
  error instanceof Error && error.cause instanceof Error ? rootCause(error.cause) : error

/** A URL parser's complaint quotes the URL. */
export const explain = (error: unknown) =>
  rootCause(error) instanceof TypeError
    ? "its address is not a valid URL"
    : describeCause(rootCause(error)).replace(/postgres(ql)?:\/\/.*/gis, withoutPassword)

/** Interrupting a query waits for the server to confirm it, which the caller must not. */
const detached = <A, E>(effect: Effect.Effect<A, E>) =>
  Effect.callback<A, E>((resume) => {
    const fiber = Effect.runFork(effect)
    fiber.addObserver(resume)
    return Effect.sync(() => fiber.interruptUnsafe())
  })

export const rowsOf = <Row>(connection: PgConnection.PgConnection, sql: string, ...values: Array<unknown>) =>
  Effect.map(connection.query(sql, values), ({ rows }) => rows as ReadonlyArray<Row>)

export type Database = Effect.Success<ReturnType<typeof makeDatabase>>

export const makeDatabase = Effect.fnUntraced(function* (url: string, readonly: boolean) {
  const name = withoutPassword(url)
  const refuse = (reason: DatabaseError["reason"], detail: string) => new DatabaseError({ path: name, reason, detail })
  const cannotOpen = (error: unknown) =>
    error instanceof DatabaseError ? error : refuse("Unavailable", explain(error))
  const unavailable = (error: unknown) =>
    new StorageUnavailable({ message: `The database ${name} is unavailable: ${explain(error)}` })

  const configWith = yield* Effect.mapError(resolveTarget(url), cannotOpen)
  // Asked before any setting is made, which such a pooler would hand on to other programs.
  if (yield* Effect.mapError(sharesSessions({ ...connectionDefaults, ...configWith({}) }), cannotOpen))
    return yield* refuse(
      "Unavailable",
      "its pooler shares sessions between clients. Use pool_mode=session, or no pooler",
    )
  const config = { ...connectionDefaults, ...configWith(sessionSettings(readonly)) }

  // Reads that are sent together share a round trip. Writes go apart, since they wait for a lock and a sync.
  const readers = yield* Effect.mapError(PgPool.make({ ...config, maxConnections: 3, multiplex: true }), cannotOpen)
  const writers = yield* Effect.mapError(PgPool.make({ ...config, maxConnections: 2 }), cannotOpen)
  const connect = PgConnection.make(config)
  const probe = yield* Effect.cachedWithTTL(Effect.scoped(connect), patience.probeEveryMs)
  // Others share the probe, so one who stops waiting leaves it to finish.
  const silence = detached(Effect.uninterruptible(probe)).pipe(
    Effect.andThen(Effect.sleep(patience.probeEveryMs)),
    Effect.forever,
    Effect.timeoutOrElse({
      duration: patience.longestMs - patience.probeEveryMs,
      orElse: () => Effect.fail("it gave no answer in time"),
    }),
  )
  /** Nearly every call is answered before the first probe is due, and then costs no more than a timer. */
  const watched = <A>(call: Effect.Effect<A, SqlError>, onSilence = Effect.void) =>
    Effect.callback<A, SqlError | string>((resume) => {
      const fibers: Array<Fiber.Fiber<A, SqlError | string>> = []
      const stop = () => {
        clearTimeout(timer)
        for (const fiber of fibers.splice(0)) fiber.interruptUnsafe()
      }
      const enter = (rival: Effect.Effect<A, SqlError | string>) => {
        const fiber = Effect.runFork(rival)
        fibers.push(fiber)
        fiber.addObserver((exit) => fibers.length > 0 && (stop(), resume(exit)))
      }
      const timer = setTimeout(() => enter(Effect.tapError(silence, () => onSilence)), patience.probeEveryMs)
      enter(call)
      return Effect.sync(stop)
    })
  /** A connection that has gone silent is dropped, since the system may take many minutes to give up on it. */
  const on =
    (pool: PgPool.PgPool) =>
    <Row>(sql: string, ...values: Array<unknown>) => {
      let used: PgConnection.PgConnection | undefined
      return watched(
        pool.use((connection) => rowsOf<Row>((used = connection), sql, ...values)),
        Effect.suspend(() => (used ? pool.invalidate(used) : Effect.void)),
      )
    }
  const [attempt, write] = [on(readers), on(writers)]
  const query = <Row>(sql: string, ...values: Array<unknown>) =>
    Effect.mapError(attempt<Row>(sql, ...values), unavailable)

  return { name, readonly, connect, watched, attempt, query, write, refuse, cannotOpen, unavailable }
}, inRealTime)
