export { DatabaseError } from "../database-error.js"
export { Postgres, type PostgresOptions } from "./postgres.js"
