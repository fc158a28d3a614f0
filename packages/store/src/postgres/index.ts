export { DatabaseError } from "../database-error.js"
export { Postgres, type PostgresClientOptions, type PostgresOptions } from "./postgres.js"
