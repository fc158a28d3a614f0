/** Counts the streams that each tenant has open. */
import * as Effect from "effect/Effect"
import type { HttpServerResponse } from "effect/http/HttpServerResponse"
import * as Option from "effect/Option"
import { Journal, Limits } from "keelson/engine"
import { TooManyStreams } from "keelson/protocol/api"
import { currentCaller } from "./caller.js"
import { refuse } from "./responses.js"

/** By engine, since a host may make several handlers for one. */
const counts = new WeakMap<object, Map<string, number>>()

/** Gives a wrapper for a route that streams. It holds a place until the request's scope closes, as its body ends. */
export const makeStreamLimit = Effect.gen(function* () {
  const limits = yield* Limits
  const engine = Option.getOrElse(yield* Effect.serviceOption(Journal), () => limits)
  const open = counts.get(engine) ?? new Map<string, number>()
  counts.set(engine, open)
  const add = (tenant: string, change: number) =>
    Effect.sync(() => {
      const count = (open.get(tenant) ?? 0) + change
      if (count === 0) open.delete(tenant)
      else open.set(tenant, count)
      return count
    })

  return Effect.fnUntraced(function* <E, R>(answer: Effect.Effect<HttpServerResponse, E, R>) {
    const caller = yield* currentCaller
    if (!caller) return yield* answer
    const count = yield* Effect.acquireRelease(add(caller.tenant, 1), () => add(caller.tenant, -1))
    if (count <= limits.tenantStreams) return yield* answer
    return refuse(new TooManyStreams({ message: `The tenant has its limit of ${limits.tenantStreams} streams open` }))
  })
})
