/** New ids in OpenCode's form: a prefix, twelve hex digits of time, and fourteen random characters. */
import type * as Clock from "effect/Clock"
import type * as Random from "effect/Random"

export type NextID = (prefix: "ses" | "msg" | "prt" | "per" | "que" | "req" | "ntc") => string

const sevenAtRandom = (random: Random.Random): string =>
  Math.floor(random.nextDoubleUnsafe() * 36 ** 7)
    .toString(36)
    .padStart(7, "0")

/** Ids from one generator ascend even when the clock does not, because clients sort a message's parts by id. */
export const makeIDs = (clock: Clock.Clock, random: Random.Random): NextID => {
  let tick = 0
  return (prefix) => {
    tick = Math.max(tick + 1, (Math.floor(clock.currentTimeMillisUnsafe()) % 2 ** 36) * 4096)
    return `${prefix}_${tick.toString(16).padStart(12, "0")}${sevenAtRandom(random)}${sevenAtRandom(random)}`
  }
}
