/** Builds the tools of one MCP server named "my", and calls them as the engine would. */
import { Context, Effect, Layer, Logger, Queue, Schedule } from "effect"
import { Tools } from "keelson/engine"
import { mcpToolsLayer } from "keelson/tools"

export const until = (effect, holds) => Effect.repeat(effect, { until: holds, schedule: Schedule.spaced(10) })

export const host = Effect.fnUntraced(function* (server, screen?) {
  const warnings = yield* Queue.unbounded()
  const logger = Logger.layer([Logger.make(({ message }) => Queue.offerUnsafe(warnings, String(message)))])
  const layer = Layer.provide(mcpToolsLayer({ servers: { my: server }, screen }), logger)
  const { available, instructions } = Context.get(yield* Layer.build(layer), Tools)
  const call = Effect.fnUntraced(function* (name, input = {}) {
    const tool = (yield* available).find((each) => each.name === name)
    return yield* (yield* tool.prepare(input, {})).run({})
  })
  const output = (name, input?) =>
    Effect.match(call(name, input), { onSuccess: (r) => r.output, onFailure: (e) => `! ${e.message}` })
  return {
    available,
    instructions,
    call,
    output,
    warnings,
    names: Effect.map(available, (all) => all.map(({ name }) => name)),
  }
})
