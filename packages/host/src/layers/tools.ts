/** The tools of a configured host: the built-in ones, and those of its MCP servers. */
import { resolve } from "node:path"
import type * as Layer from "effect/Layer"
import * as Record from "effect/Record"
import type { Tools } from "keelson/engine"
import { builtinTools, type McpServer, mcpToolsLayer } from "keelson/tools"
import type { Config } from "../config/config.js"
import type { Env } from "../config/document.js"
import type { McpConfig } from "../config/schema.js"
import { screenFor } from "../config/secrets.js"
import { toolEnv } from "./tool-env.js"

interface Place {
  readonly directory: string
  readonly env: Env
}

const serverOf = (server: McpConfig, { directory, env }: Place): McpServer => {
  const { type, timeout, url = "", headers, command = [], cwd = ".", environment } = server
  return type === "remote"
    ? { url, headers, timeout }
    : { command, cwd: resolve(directory, cwd), env: { ...env, ...environment }, timeout }
}

export const toolsLayer = (config: Config, { directory, env: hostEnv }: Place): Layer.Layer<Tools> => {
  const env = toolEnv(hostEnv, config.secrets)
  return mcpToolsLayer({
    tools: builtinTools({ env, outputBytes: config.limits.toolOutputBytes }),
    servers: Record.map(config.mcp, (server) => serverOf(server, { directory, env })),
    screen: screenFor(config.secrets),
  })
}
