/** How a host describes its MCP servers. */
interface Timed {
  /** Milliseconds allowed for connecting (default 30 s), and for a call to answer or report progress (default two minutes). */
  readonly timeout?: number | undefined
}

export interface LocalMcpServer extends Timed {
  /** A program and its arguments. No shell reads them. */
  readonly command: ReadonlyArray<string>
  readonly cwd?: string | undefined
  /** The program's whole environment. Defaults to `process.env`. */
  readonly env?: Record<string, string | undefined> | undefined
}

export interface RemoteMcpServer extends Timed {
  readonly url: string
  readonly headers?: Readonly<Record<string, string>> | undefined
}

export type McpServer = LocalMcpServer | RemoteMcpServer

export interface McpOptions {
  /** By name. Each tool is offered as `name_tool`. */
  readonly servers: Readonly<Record<string, McpServer>>
  /** Takes secrets out of a warning. */
  readonly screen?: ((text: string) => string) | undefined
}
