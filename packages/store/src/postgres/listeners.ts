/**
 * Lets a process that has the database to itself write without announcing it, since a notice wakes a server process and
 * comes back over the wire. One listener holds the lock `first`, and every other one holds `others`.
 */
const space = 0x6c697374
const [first, others] = [`${space}, 1`, `${space}, 2`]

/** Waits for an unannounced write that is under way, so that a read after it finds all that no notice will tell of. */
export const joinListeners = `SELECT 1 FROM pg_advisory_lock_shared(${others})`

export const becomeFirst = `SELECT CASE WHEN pg_try_advisory_lock(${first}) THEN pg_advisory_unlock_shared(${others}) ELSE false END AS first`

/** For a write of the first listener's process. */
export const noOthersListen = `pg_try_advisory_xact_lock(${others})`
