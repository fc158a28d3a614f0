export { type Copied, CopyFailed, type CopyOptions } from "./copy/outcome.js"
export { DatabaseError } from "./database-error.js"
export { isPostgresUrl, withoutPassword } from "./postgres-url.js"
export { Sqlite, type SqliteOptions } from "./sqlite/sqlite.js"
