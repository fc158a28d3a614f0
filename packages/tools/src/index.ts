/** The built-in tools: a shell, file reading and editing, search, the todo list and questions. And MCP servers as tools. */
import { defaultLimits, type Tool } from "keelson/engine"
import { edit } from "./files/edit.js"
import { read } from "./files/read.js"
import { write } from "./files/write.js"
import { question } from "./question.js"
import { glob, grep } from "./search/tools.js"
import { bash } from "./shell/bash.js"
import { todowrite } from "./todowrite.js"

export { readAttachment } from "./files/attach.js"
export { bestPaths, listPaths } from "./search/find.js"
export { type Skill, skillTool } from "./skill.js"
export { mcpToolsLayer } from "./mcp/layer.js"
export type { LocalMcpServer, McpOptions, McpServer, RemoteMcpServer } from "./mcp/server.js"

export interface BuiltinToolOptions {
  /** The shell's whole environment. Defaults to `process.env`. */
  readonly env?: Record<string, string | undefined> | undefined
  /** The most that one result may hold. Defaults to 50 KB. */
  readonly outputBytes?: number | undefined
}

export const builtinTools = (options: BuiltinToolOptions = {}): ReadonlyArray<Tool> => {
  const { env = process.env, outputBytes = defaultLimits.toolOutputBytes } = options
  return [
    bash(env, outputBytes),
    read(outputBytes),
    write,
    edit,
    glob(outputBytes),
    grep(outputBytes),
    todowrite,
    question,
  ]
}
