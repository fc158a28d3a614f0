export { type Copied, CopyFailed, type CopyOptions } from "./copy/outcome.js"
export { DatabaseError } from "./database-error.js"
export { Sqlite, type SqliteOptions } from "./sqlite.js"
