/** MCP servers as the engine's `Tools`. The client is loaded only if there is a server, to keep start-up short. */
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type Tool, Tools } from "keelson/engine"
import type { McpOptions } from "./server.js"

/** Offers `tools`, then the tools of each server. The servers last as long as the layer. */
export const mcpToolsLayer = (options: McpOptions & { readonly tools?: ReadonlyArray<Tool> }): Layer.Layer<Tools> => {
  const { servers, tools = [] } = options
  if (Object.keys(servers).length === 0) return Tools.layer(tools)
  const loaded = Effect.promise(() => import("./catalog.js"))
  return Layer.effect(
    Tools,
    Effect.flatMap(loaded, ({ makeCatalog }) => makeCatalog(options, tools)),
  )
}
