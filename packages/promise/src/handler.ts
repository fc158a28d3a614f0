/** The server's handler over an open engine. The server is loaded by the first request, so other programs never pay for it. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Scope from "effect/Scope"
import type { EngineServices } from "keelson/engine"
import type { Handler, HandlerOptions } from "keelson/server"
import { bag, callback, check } from "./check.js"

const { String: Text } = Schema

const shape = bag<HandlerOptions>(
  {
    authorize: callback,
    basePath: Text,
    allowedOrigins: Schema.Array(Text),
    directory: Text,
    version: Text,
    project: Schema.ObjectKeyword,
  },
  ["authorize"],
)

export const makeHandler =
  (engine: Context.Context<EngineServices>, scope: Scope.Scope) =>
  (options: HandlerOptions): Handler => {
    check("options", shape, options)
    const load = async () => {
      const { handler } = await import("keelson/server")
      return Effect.runPromiseWith(Context.add(engine, Scope.Scope, scope))(handler(options))
    }
    let loaded: Promise<Handler> | undefined
    return async (request) => (await (loaded ??= load()))(request)
  }
