/** One SQLite connection: its prepared statements, its transactions, and how to wait for another's lock. */
import * as Effect from "effect/Effect"
import { StorageUnavailable } from "keelson/protocol"
import { describeCause } from "../database-error.js"
import { type Access, type Driver, hasCode, openDriver, type Statement, type Value } from "./driver.js"

/**
 * In real milliseconds, because the lock's holder does not follow Effect's clock. SQLite's own wait blocks the
 * event loop, so it is brief, and the rest is spent in pauses.
 */
export const lockWait = { blocking: 2, pause: 4, total: 2000 }

export const isBusy = (cause: unknown) => hasCode(cause, "SQLITE_BUSY")

export const pause = Effect.callback<void>((resume) => {
  const timer = setTimeout(() => resume(Effect.void), lockWait.pause)
  return Effect.sync(() => clearTimeout(timer))
})

/** Runs `work`, and again while another connection's lock is in its way. */
export const patiently = <A, E>(work: () => A, onError: (cause: unknown) => E): Effect.Effect<A, E> => {
  const attempt = (deadline?: number): Effect.Effect<A, E> => {
    try {
      return Effect.succeed(work())
    } catch (cause) {
      const until = deadline ?? performance.now() + lockWait.total
      if (!isBusy(cause) || performance.now() > until) return Effect.fail(onError(cause))
      return Effect.flatMap(pause, () => attempt(until))
    }
  }
  return Effect.suspend(attempt)
}

/** Its methods throw what SQLite throws. Their callers turn that into a typed error with `unavailable`. */
export class Connection implements Disposable {
  readonly path: string
  private readonly database: Driver
  private readonly statements = new Map<string, Statement>()
  private closed = false

  /** Never creates the file, because SQLite would let other users read it. */
  constructor(path: string, access: Access) {
    this.path = path
    this.database = openDriver(path, access)
    this.database.execute(`PRAGMA busy_timeout = ${lockWait.blocking}`)
  }

  /** For SQL that runs once, or is not worth keeping prepared. */
  execute(sql: string): void {
    this.database.execute(sql)
  }

  /** Gives the rowid of the latest insert. */
  run(sql: string, ...values: Array<Value>): number {
    return Number(this.prepared(sql).run(...values).lastInsertRowid)
  }

  get<Row>(sql: string, ...values: Array<Value>): Row | undefined {
    return (this.prepared(sql).get(...values) ?? undefined) as Row | undefined
  }

  all<Row>(sql: string, ...values: Array<Value>): Array<Row> {
    return this.prepared(sql).all(...values) as Array<Row>
  }

  each<Row>(sql: string): Iterable<Row> {
    return this.prepared(sql).iterate() as Iterable<Row>
  }

  /** `DEFERRED` reads from one snapshot, and `IMMEDIATE` takes the write lock. */
  transaction<A>(mode: "DEFERRED" | "IMMEDIATE", work: () => A): A {
    this.run(`BEGIN ${mode}`)
    try {
      const result = work()
      this.run("COMMIT")
      return result
    } finally {
      // After some errors, such as a full disk, SQLite has rolled back already.
      if (this.database.inTransaction()) this.run("ROLLBACK")
    }
  }

  readonly unavailable = (cause: unknown) =>
    new StorageUnavailable({ message: `The database ${this.path} is unavailable: ${describeCause(cause)}` });

  [Symbol.dispose](): void {
    // The file and its locks stay open for as long as any statement does.
    for (const statement of this.statements.values()) statement.finalize?.()
    this.statements.clear()
    // Node refuses to close twice.
    if (!this.closed) this.database.close()
    this.closed = true
  }

  private prepared(sql: string) {
    let statement = this.statements.get(sql)
    if (!statement) this.statements.set(sql, (statement = this.database.prepare(sql)))
    return statement
  }
}
