/** What ACP's session methods do, on one connection's handles. */
import { realpath, stat } from "node:fs/promises"
import { isAbsolute } from "node:path"
import type * as Acp from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import { type Agent, Sessions } from "keelson/engine"
import * as P from "keelson/protocol"
import { makeListAgents } from "#internal/engine"
import { type AttachServers, makeClientServers } from "./client-servers.js"
import { toPromptPart } from "./content.js"
import type { Handles } from "./handles.js"
import { Narrator, planOf } from "./narrator.js"
import type { Peer } from "./requests.js"
import { sendUpdates, takeTurn } from "./turn.js"

const pageSize = 100

const invalid = (field: string, expected: string, value: string) =>
  new P.InvalidInput({ message: `${field}: expected ${expected}, but got ${JSON.stringify(value.slice(0, 200))}.` })

const directoryAt = (cwd: string) =>
  Effect.tryPromise(async () => (isAbsolute(cwd) && (await stat(cwd)).isDirectory() ? realpath(cwd) : undefined)).pipe(
    Effect.orElseSucceed(() => undefined),
  )

export const listSessions = Effect.fnUntraced(function* ({ cwd, cursor }: Acp.ListSessionsRequest) {
  const [, updated, id] = /^(\d+):(.+)$/.exec(cursor ?? "") ?? []
  if (cursor && id === undefined) return yield* invalid("cursor", "an earlier page's nextCursor", cursor)
  const page = yield* (yield* Sessions).list({
    parentID: null,
    directory: cwd ? ((yield* directoryAt(cwd)) ?? cwd) : undefined,
    after: id === undefined ? undefined : { updated: Number(updated), id },
    limit: pageSize,
  })
  const last = page[pageSize - 1]
  return {
    // ACP has no way to list a session without a directory.
    sessions: page.flatMap(({ id: sessionId, directory, title, time }) =>
      directory === undefined
        ? []
        : { sessionId, cwd: directory, title, updatedAt: new Date(time.updated).toISOString() },
    ),
    ...(last && { nextCursor: `${last.time.updated}:${last.id}` }),
  }
})

const modesOf = (agents: ReadonlyArray<Agent>) =>
  agents
    .filter(({ mode }) => mode !== "subagent")
    .map(({ name, description }) => ({ id: name, name, description: description ?? null }))

export const makeMethods = Effect.fnUntraced(function* (handles: Handles, attach: AttachServers | undefined) {
  const clientServers = yield* makeClientServers(attach)
  const sessions = yield* Sessions
  const listAgents = yield* makeListAgents()

  const open = Effect.fnUntraced(function* (session: P.SessionInfo, servers: ReadonlyArray<Acp.McpServer> = []) {
    const agents = yield* listAgents(session)
    const currentModeId = handles.open(session.id).mode || session.agent || agents[0]?.name
    const modes = currentModeId ? { currentModeId, availableModes: modesOf(agents) } : null
    return { modes, ...(yield* clientServers.use(session, servers)) }
  })

  return {
    create: Effect.fnUntraced(function* ({ cwd, mcpServers }: Acp.NewSessionRequest) {
      const directory = yield* directoryAt(cwd)
      if (directory === undefined) return yield* invalid("cwd", "the absolute path of a directory", cwd)
      const session = yield* sessions.create({ directory })
      return { sessionId: session.id, ...(yield* open(session, mcpServers)) }
    }),

    load: Effect.fnUntraced(function* ({ sessionId, mcpServers }: Acp.LoadSessionRequest, { client }: Peer) {
      const { info, messages, todos } = yield* sessions.snapshot(sessionId)
      const narrator = new Narrator(info)
      for (const message of messages) yield* sendUpdates(client, sessionId, narrator.tell(message))
      if (todos.length > 0) yield* sendUpdates(client, sessionId, [planOf(todos)])
      return yield* open(info, mcpServers)
    }),

    resume: ({ sessionId, mcpServers }: Acp.ResumeSessionRequest) =>
      Effect.flatMap(sessions.get(sessionId), (session) => open(session, mcpServers)),

    setMode: Effect.fnUntraced(function* ({ sessionId, modeId }: Acp.SetSessionModeRequest) {
      const handle = yield* handles.use(sessionId)
      const known = modesOf(yield* listAgents(yield* sessions.get(sessionId))).map(({ id }) => id)
      if (!known.includes(modeId)) return yield* invalid("modeId", `one of ${known.join(", ")}`, modeId)
      handle.mode = modeId
      return {}
    }),

    prompt: Effect.fnUntraced(function* ({ sessionId, prompt: blocks }: Acp.PromptRequest, peer: Peer) {
      const handle = yield* handles.use(sessionId)
      const prompt = { parts: blocks.map(toPromptPart), agent: handle.mode }
      const stopReason = yield* handle.inTurn((cancelled) =>
        Effect.flatMap(sessions.get(sessionId), (session) => takeTurn({ peer, session, prompt, cancelled })),
      )
      return { stopReason }
    }),

    cancel: ({ sessionId }: Acp.CancelNotification) => handles.cancel(sessionId),

    close: ({ sessionId }: Acp.CloseSessionRequest) =>
      handles
        .close(sessionId)
        .pipe(Effect.andThen(clientServers.release(sessionId)), Effect.andThen(sessions.get(sessionId)), Effect.as({})),
  }
})
