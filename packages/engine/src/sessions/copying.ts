/** Copies of a session (fork, export and import), and its file diff. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as P from "keelson/protocol"
import { formatModelRef, MessageID } from "#internal/protocol"
import { metadataBytes } from "../domain/limits.js"
import { sameOwner, type Scope } from "../domain/scope.js"
import { authorityOf } from "../execution/authority.js"
import { Rosters } from "../execution/rosters.js"
import { DecisionEnv, type Env } from "../machine/env.js"
import { Journal } from "../ports/journal.js"
import { SessionStore } from "../store/session-store.js"
import { readPage } from "../transcript/pages.js"
import { readHead } from "../transcript/scan.js"
import { fileDiffs } from "./copies/file-diffs.js"
import { renumberReports } from "./copies/history.js"
import { withInherited } from "./copies/inherit.js"
import { readExport } from "./copies/read-export.js"
import { type Copy, writeCopy } from "./copies/write-copy.js"
import type { ImportOptions, SessionsService } from "./sessions.js"
import { checkOwner } from "./sharing.js"
import { checkDirectory, checkObject, checkOptions } from "./validate.js"

const isMessageID = Schema.is(MessageID)
const isSessionID = (id: string) => /^ses_[\w-]{1,120}$/.test(id)

/** The latest agent and model, less any that this host lacks, which would make the next prompt fail. */
const choicesOf = ({ agents, models }: Env, { agent, model }: Pick<P.SessionInfo, "agent" | "model">) => {
  const ref = model && { providerID: model.providerID, modelID: model.id }
  const hasAgent = agent === undefined || agents.some(({ name }) => name === agent)
  const hasModel = ref === undefined || models.find(ref) !== undefined
  const lacks = (what: string) => `This host has no ${what.slice(0, 200)}, so the next prompt uses the default.`
  return {
    choices: { agent: hasAgent ? agent : undefined, model: hasModel ? ref : undefined },
    warnings: [
      ...(hasAgent ? [] : [lacks(`agent ${agent}`)]),
      ...(hasModel ? [] : [lacks(`model ${formatModelRef(ref)}`)]),
    ],
  }
}

export const makeCopying = Effect.gen(function* () {
  const env = yield* DecisionEnv
  const rosters = yield* Rosters
  const journal = yield* Journal
  const store = yield* SessionStore

  const readWhole = Effect.fnUntraced(function* (sessionID: string) {
    const state = yield* store.read(sessionID)
    const { messages } = yield* readPage(journal, state)
    return { state, messages: renumberReports(messages, state.objectives.retiredBelow), todos: state.objectives.todos }
  })

  const fork = Effect.fnUntraced(function* (sessionID: string, messageID: string | undefined, by: string | undefined) {
    const { state, messages, todos } = yield* readWhole(sessionID)
    yield* checkOwner({ tenant: state.info.tenant, user: by })
    const end = messageID === undefined ? messages.length : messages.findIndex(({ info }) => info.id === messageID)
    if (end < 0) {
      return yield* new P.NotFound({ message: `Session ${sessionID} has no message ${messageID?.slice(0, 200)}.` })
    }
    const roster = yield* Effect.mapError(rosters.ask(state.info, by), ({ message }) => new P.NotFound({ message }))
    const created = {
      ...choicesOf(roster, state.info).choices,
      title: state.titled && end > 0 ? `${state.info.title} (fork)` : undefined,
      directory: state.info.directory,
      tenant: state.info.tenant,
      user: by,
      metadata: state.info.metadata,
      permission: withInherited(state.info.permission, yield* authorityOf(store, roster, state)),
    }
    // Today's todos may speak of work that a shorter history never began.
    const copy = { created, messages: messages.slice(0, end), todos: end === messages.length ? todos : [] }
    return yield* storeAnew(copy, () => false)
  })

  /** Gives `undefined` if the id is another owner's, or that of a deleted session or a copy that was cut short. */
  const storeAs = (id: string, copy: Copy, keeps: (messageID: string) => boolean) =>
    store.hold(id, (session) =>
      session.exclusive(
        Effect.gen(function* () {
          if (session.state.exists && sameOwner(session.state.info, copy.created))
            return yield* new P.InvalidInput({ message: `info.id: session ${id} already exists.` })
          return session.state.seq > 0 ? undefined : yield* writeCopy(session, copy, env.nextID, keeps)
        }),
      ),
    )

  const storeAnew = Effect.fnUntraced(function* (copy: Copy, keeps: (messageID: string) => boolean) {
    for (;;) {
      const stored = yield* Effect.catchTag(
        storeAs(env.nextID("ses"), copy, keeps),
        "InvalidInput",
        () => Effect.undefined,
      )
      if (stored) return stored
    }
  })

  const lineageUnder = (parentID: string | undefined, owner: Scope) =>
    parentID === undefined
      ? Effect.undefined
      : store.read(parentID).pipe(
          Effect.map(({ ancestors, info }) =>
            sameOwner(info, owner)
              ? { parentID, sharedWith: info.sharedWith, ancestors: [...ancestors, parentID] }
              : undefined,
          ),
          Effect.catchTag("SessionNotFound", () => Effect.undefined),
        )

  const importSession = Effect.fnUntraced(function* (data: unknown, options: ImportOptions = {}) {
    yield* checkOptions(options, ["directory", "tenant", "user"])
    const { info, messages, todos, warnings: losses } = yield* readExport(data, env.limits.jsonDepth)
    const {
      directory = info.directory,
      tenant = info.tenant,
      user = tenant === info.tenant ? info.user : undefined,
    } = options
    yield* checkOwner({ tenant, user })
    const metadata = yield* checkObject("info.metadata", info.metadata, metadataBytes, env)
    yield* checkDirectory(directory)
    const { choices, warnings: lacking } = choicesOf(env, info)
    const lineage = yield* lineageUnder(info.parentID, { tenant, user })
    const created = {
      ...choices,
      ...lineage,
      title: info.title,
      directory,
      permission: info.permission,
      tenant,
      user,
      metadata,
    }
    const copy = { created, messages: renumberReports(messages, 0), todos }

    const kept = isSessionID(info.id) ? yield* storeAs(info.id, copy, isMessageID) : undefined
    const stored = kept ?? (yield* storeAnew(copy, isMessageID))

    const notes: ReadonlyArray<readonly [applies: boolean, warning: string]> = [
      [stored.id !== info.id, `Its id is malformed, taken or a deleted session's, so it is now ${stored.id}.`],
      [info.key !== undefined, "Its key was not kept."],
      [stored.parentID !== info.parentID, "Its parent session is not here, so it has none."],
      [
        info.permission?.some(({ action }) => action === "allow") ?? false,
        "It has rules that allow tools without asking.",
      ],
    ]
    return {
      info: stored,
      warnings: [...losses, ...lacking, ...notes.flatMap(([applies, text]) => (applies ? [text] : []))],
    }
  })

  const diff = Effect.fnUntraced(function* (sessionID: string) {
    const family = [yield* readHead(journal, sessionID)]
    const histories: Array<ReadonlyArray<P.Message>> = []
    for (const head of family) {
      histories.push((yield* readPage(journal, head)).messages)
      family.push(...(yield* journal.list({ parentID: head.info.id })))
    }
    return fileDiffs(histories.flat())
  })

  return {
    fork: (sessionID, options) => fork(sessionID, options?.messageID, options?.user),
    export: (sessionID) =>
      Effect.map(readWhole(sessionID), ({ state, messages, todos }) => ({
        info: state.info,
        messages,
        todos,
      })),
    import: importSession,
    diff: (sessionID) => diff(sessionID),
  } satisfies Partial<SessionsService>
})
