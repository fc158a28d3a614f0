/** Copies of a session (fork, export and import), and its file diff. */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as P from "keelson/protocol"
import type { Draft } from "../machine/draft.js"
import type { EventOf } from "../machine/events.js"
import { fileDiffs } from "../portable/file-diffs.js"
import { closed, rehomed, renumberReports } from "../portable/history.js"
import { withInherited } from "../portable/inherit.js"
import { readExport } from "../portable/read-export.js"
import { authorityOf } from "../runtime/authority.js"
import type { Services } from "../runtime/services.js"
import { readPage } from "../transcript/pages.js"
import { readHead } from "../transcript/scan.js"
import type { SessionsService } from "./sessions.js"
import { checkDirectory } from "./validate.js"

interface Copy {
  readonly created: Omit<EventOf<"Created">, "_tag">
  readonly messages: ReadonlyArray<P.Message>
  readonly todos: ReadonlyArray<P.Todo>
}

const isMessageID = Schema.is(P.MessageID)
const isSessionID = (id: string) => /^ses_[\w-]{1,120}$/.test(id)

const begin = (draft: Draft, { created, messages, todos }: Copy, keeps: (messageID: string) => boolean) => {
  draft.emit({ _tag: "Created", ...created })
  for (const message of rehomed(closed(messages), draft.state.info.id, draft.host.nextID, keeps)) {
    draft.emit({ _tag: "Imported", message })
  }
  if (todos.length > 0) draft.emit({ _tag: "TodosWritten", objective: 0, todos, current: true })
  return draft.state.info
}

/** The latest agent and model, less any that this host lacks, which would make the next prompt fail. */
const choicesOf = ({ agents, models }: Services, { agent, model }: Pick<P.SessionInfo, "agent" | "model">) => {
  const ref = model && { providerID: model.providerID, modelID: model.id }
  const hasAgent = agent === undefined || agents.all.some(({ name }) => name === agent)
  const hasModel = ref === undefined || models.find(ref) !== undefined
  const lacks = (what: string) => `This host has no ${what.slice(0, 200)}, so the next prompt uses the default.`
  return {
    choices: { agent: hasAgent ? agent : undefined, model: hasModel ? ref : undefined },
    warnings: [
      ...(hasAgent ? [] : [lacks(`agent ${agent}`)]),
      ...(hasModel ? [] : [lacks(`model ${P.formatModelRef(ref)}`)]),
    ],
  }
}

const readWhole = Effect.fnUntraced(function* ({ registry, journal }: Services, sessionID: string) {
  const state = yield* registry.state(sessionID)
  const { messages } = yield* readPage(journal, state)
  return { state, messages: renumberReports(messages, state.objectives.retiredBelow), todos: state.objectives.todos }
})

const fork = Effect.fnUntraced(function* (services: Services, sessionID: string, messageID: string | undefined) {
  const { registry, host } = services
  const { state, messages, todos } = yield* readWhole(services, sessionID)
  const end = messageID === undefined ? messages.length : messages.findIndex(({ info }) => info.id === messageID)
  if (end < 0) {
    return yield* new P.NotFound({ message: `Session ${sessionID} has no message ${messageID?.slice(0, 200)}.` })
  }
  const created = {
    ...choicesOf(services, state.info).choices,
    title: state.titled && end > 0 ? `${state.info.title} (fork)` : undefined,
    directory: state.info.directory,
    permission: withInherited(state.info.permission, yield* authorityOf(registry, host.agents, state)),
  }
  // Today's todos may speak of work that a shorter history never began.
  const copy = { created, messages: messages.slice(0, end), todos: end === messages.length ? todos : [] }
  return yield* registry.hold(host.nextID("ses"), (session) =>
    session.exclusive(session.commit((draft) => begin(draft, copy, () => false))),
  )
})

/** Gives `undefined` if the id is a deleted session's, which can never be used again. */
const storeAs = ({ registry }: Services, id: string, copy: Copy) =>
  registry.hold(id, (session) =>
    session.exclusive(
      Effect.gen(function* () {
        if (session.state.exists)
          return yield* new P.InvalidInput({ message: `info.id: session ${id} already exists.` })
        return session.state.seq > 0 ? undefined : yield* session.commit((draft) => begin(draft, copy, isMessageID))
      }),
    ),
  )

const lineageUnder = ({ registry }: Services, parentID: string | undefined) =>
  parentID === undefined
    ? Effect.undefined
    : registry.state(parentID).pipe(
        Effect.map(({ ancestors }) => ({ parentID, ancestors: [...ancestors, parentID] })),
        Effect.catchTag("SessionNotFound", () => Effect.undefined),
      )

const importSession = Effect.fnUntraced(function* (services: Services, data: unknown, moveTo: string | undefined) {
  const { secrets, host } = services
  const { info, messages, todos, warnings: losses } = yield* readExport(data, secrets, host.limits.jsonDepth)
  const directory = moveTo ?? info.directory
  yield* checkDirectory(directory)
  const { choices, warnings: lacking } = choicesOf(services, info)
  const lineage = yield* lineageUnder(services, info.parentID)
  const created = { ...choices, ...lineage, title: info.title, directory, permission: info.permission }
  const copy = { created, messages: renumberReports(messages, 0), todos }

  let stored = isSessionID(info.id) ? yield* storeAs(services, info.id, copy) : undefined
  while (!stored) stored = yield* storeAs(services, host.nextID("ses"), copy)

  const notes: ReadonlyArray<readonly [applies: boolean, warning: string]> = [
    [stored.id !== info.id, `Its id is malformed or was a deleted session's, so it is now ${stored.id}.`],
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

const diff = Effect.fnUntraced(function* ({ journal }: Services, sessionID: string) {
  const family = [yield* readHead(journal, sessionID)]
  const histories: Array<ReadonlyArray<P.Message>> = []
  for (const head of family) {
    histories.push((yield* readPage(journal, head)).messages)
    family.push(...(yield* journal.list({ parentID: head.info.id })))
  }
  return fileDiffs(histories.flat())
})

export const makePortable = (services: Services) =>
  ({
    fork: (sessionID, options) => fork(services, sessionID, options?.messageID),
    export: (sessionID) =>
      Effect.map(readWhole(services, sessionID), ({ state, messages, todos }) => ({
        info: state.info,
        messages,
        todos,
      })),
    import: (data, options) => importSession(services, data, options?.directory),
    diff: (sessionID) => diff(services, sessionID),
  }) satisfies Partial<SessionsService>
