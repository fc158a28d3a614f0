export { DatabaseError } from "./database-error.js"
export { Sqlite, type SqliteOptions } from "./sqlite/sqlite.js"
export { isPostgresUrl, withoutPassword } from "./postgres-url.js"
