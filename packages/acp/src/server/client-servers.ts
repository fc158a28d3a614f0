/** The MCP servers that a client brings to its sessions. They last until it closes the session or leaves. */
import type * as Acp from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import type { SessionInfo } from "keelson/protocol"

export type ClientMcpServer = Acp.McpServerStdio | Acp.McpServerHttp

/** Offers the servers' tools to the session for as long as the scope lasts. */
export type AttachServers = (
  session: SessionInfo,
  servers: ReadonlyArray<ClientMcpServer>,
) => Effect.Effect<void, never, Scope.Scope>

const isUsable = (server: Acp.McpServer): server is Acp.McpServer & ClientMcpServer =>
  "command" in server || server.type === "http"

/** Editors send their servers with every session, so refusing the session would lock those editors out. */
const decline = Effect.fnUntraced(function* (servers: ReadonlyArray<Acp.McpServer>) {
  if (servers.length === 0) return {}
  const names = servers.map(({ name }) => name)
  yield* Effect.logWarning(`These MCP servers of the client are not used: ${JSON.stringify(names)}.`)
  return { _meta: { keelson: { declinedMcpServers: names } } }
})

export const makeClientServers = Effect.fnUntraced(function* (attach: AttachServers | undefined) {
  const connection = yield* Scope.fork(yield* Effect.scope, "parallel")
  const attached = new Map<string, Scope.Closeable>()

  const swap = (sessionID: string, next: Scope.Closeable | undefined) =>
    Effect.suspend(() => {
      const former = attached.get(sessionID)
      if (next) attached.set(sessionID, next)
      else attached.delete(sessionID)
      return former ? Scope.close(former, Exit.void) : Effect.void
    })

  /** Replaces the session's servers, and gives the part of the response that names those it cannot use. */
  const use = Effect.fnUntraced(function* (session: SessionInfo, servers: ReadonlyArray<Acp.McpServer>) {
    if (!attach) return yield* decline(servers)
    const usable = servers.filter(isUsable)
    const scope = usable.length > 0 ? yield* Scope.fork(connection) : undefined
    yield* swap(session.id, scope)
    if (scope) yield* Scope.provide(attach(session, usable), scope)
    return yield* decline(servers.filter((server) => !isUsable(server)))
  })

  return { use, release: (sessionID: string) => swap(sessionID, undefined) }
})
