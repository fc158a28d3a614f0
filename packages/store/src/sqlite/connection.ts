/** One SQLite connection: its prepared statements, its transactions, and how to wait for another's lock. */
import { Database, type SQLQueryBindings, SQLiteError, type Statement } from "bun:sqlite"
import * as Effect from "effect/Effect"
import { StorageUnavailable } from "keelson/protocol"
import { describeCause } from "../database-error.js"

/**
 * In real milliseconds, because the lock's holder does not follow Effect's clock. SQLite's own wait blocks the
 * event loop, so it is brief, and the rest is spent in pauses.
 */
export const lockWait = { blocking: 2, pause: 4, total: 2000 }

export const hasCode = (cause: unknown, code: string) =>
  cause instanceof SQLiteError && cause.code?.startsWith(code) === true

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
  private readonly database: Database
  private readonly statements = new Map<string, Statement>()

  /** Never creates the file, because SQLite would let other users read it. */
  constructor(path: string, access: "readonly" | "readwrite") {
    this.path = path
    this.database = new Database(path, { [access]: true })
    this.database.run(`PRAGMA busy_timeout = ${lockWait.blocking}`)
  }

  /** For SQL that runs once, or is not worth keeping prepared. */
  execute(sql: string): void {
    this.database.run(sql)
  }

  /** Gives the rowid of the latest insert. */
  run(sql: string, ...values: Array<SQLQueryBindings>): number {
    return Number(this.prepared(sql).run(...values).lastInsertRowid)
  }

  get<Row>(sql: string, ...values: Array<SQLQueryBindings>): Row | undefined {
    return this.prepared<Row>(sql).get(...values) ?? undefined
  }

  all<Row>(sql: string, ...values: Array<SQLQueryBindings>): Array<Row> {
    return this.prepared<Row>(sql).all(...values)
  }

  each<Row>(sql: string): Iterable<Row> {
    return this.prepared<Row>(sql).iterate()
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
      if (this.database.inTransaction) this.run("ROLLBACK")
    }
  }

  readonly unavailable = (cause: unknown) =>
    new StorageUnavailable({ message: `The database ${this.path} is unavailable: ${describeCause(cause)}` });

  [Symbol.dispose](): void {
    // The file and its locks stay open for as long as any statement does.
    for (const statement of this.statements.values()) statement.finalize()
    this.statements.clear()
    this.database.close()
  }

  private prepared<Row>(sql: string) {
    let statement = this.statements.get(sql)
    if (!statement) this.statements.set(sql, (statement = this.database.prepare(sql)))
    return statement as Statement<Row, Array<SQLQueryBindings>>
  }
}
