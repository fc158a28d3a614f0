/** Rewind, its undoing, and regenerate. Each moves a session to a point of the history that it had before any rewind. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Schema from "effect/Schema"
import * as P from "keelson/protocol"
import type { Commit } from "../domain/commit.js"
import type { EventOf } from "../domain/events/session-event.js"
import { Secrets } from "../domain/secrets.js"
import { emptyState, type SessionState } from "../domain/state.js"
import { Toolbox } from "../execution/toolbox.js"
import { DecisionEnv } from "../machine/env.js"
import { replay } from "../machine/evolve.js"
import { allCalls, type Move, regenerate, rewind, stopForRewind } from "../machine/history/rewind.js"
import { Journal } from "../ports/journal.js"
import { Recoverer } from "../recovery/recoverer.js"
import { Runs } from "../run-state/runs.js"
import { SessionStore } from "../store/session-store.js"
import type { Session } from "../store/session.js"
import { Subagents } from "../subagents/subagents.js"
import { cutAt, cutBefore, readHistory } from "../transcript/history.js"
import { readAcceptance } from "../transcript/inputs.js"
import { readPage } from "../transcript/pages.js"
import { makeAdmitting } from "./admitting.js"
import { checkPrompt } from "./check-prompt.js"
import { messagesIn, readEffects, type Undoing } from "./effects.js"
import type { RegenerateOptions, RewindOptions, SessionsService } from "./sessions.js"
import { callName, previewUndo, stepsBetween, withSteps } from "./undoing.js"
import { checkOptions, decoder } from "./validate.js"
import { Rosters } from "../execution/rosters.js"
import { agentsUnknown } from "./validate.js"

const noMessage = (sessionID: string, messageID = "of a person") =>
  new P.NotFound({ message: `Session ${sessionID} has no message ${messageID.slice(0, 200)}.` })

const isPersons = ({ info, parts }: P.Message): boolean =>
  info.role === "user" &&
  !info.report &&
  parts.some((part) => part.type === "file" || (part.type === "text" && !part.synthetic))

const checkNewest = (shown: ReadonlyArray<P.Message>, newest: string | undefined) =>
  newest === undefined || newest === shown.findLast(isPersons)?.info.id
    ? Effect.void
    : new P.RewindRefused({ message: "The session has gone on since. Load it again before you go back." })

const asSent = (part: P.Part): ReadonlyArray<P.PromptPart> => {
  if (part.type === "file") return [{ type: "file", mime: part.mime, url: part.url, filename: part.filename }]
  if (part.type !== "text") return []
  const { text, synthetic, ignored, metadata } = part
  return [{ type: "text", text, synthetic, ignored, metadata }]
}

const noUndo = "It cannot be undone."

const amendedIn = (history: ReadonlyArray<Commit>): ReadonlyArray<EventOf<"CallAmended">> =>
  history.flatMap(({ events }) => events.filter((event) => event._tag === "CallAmended"))

const text = Schema.optional(Schema.String)
const terms = { newest: text, pick: Schema.optional(Schema.Array(Schema.String)) }
const checkPoint = decoder(Schema.Struct({ before: Schema.String }))
const checkRewind = decoder(Schema.Struct({ before: Schema.String, ...terms }))
const checkRegenerate = decoder(Schema.Struct({ before: text, ...terms, prompt: Schema.optional(P.Metadata) }))
const changeable = Object.keys(P.Prompt.fields).filter((field) => field !== "delivery" && field !== "noReply")

export const makeRewinding = Effect.gen(function* () {
  const env = yield* DecisionEnv
  const scope = yield* Effect.scope
  const rosters = yield* Rosters
  const journal = yield* Journal
  const store = yield* SessionStore
  const toolbox = yield* Toolbox
  const runs = yield* Runs
  const { command } = yield* Recoverer
  const { stopChildren } = yield* Subagents
  const { findDuplicate, submissionOf } = yield* makeAdmitting

  /** What lies between where a session stands and the point before a message, or the end. */
  const survey = Effect.fnUntraced(function* (
    state: SessionState,
    before: string | undefined,
    undoing: Undoing = "all",
  ) {
    const { rewoundIn = state.seq + 1, info } = state
    if (Object.keys(state.backends.sessions).length > 0)
      return yield* new P.RewindRefused({ message: `An outside agent keeps its own history of session ${info.id}.` })
    const whole = yield* readHistory(journal, info.id, cutAt(rewoundIn))
    const messages = messagesIn(info.directory, whole)
    const countBefore = (messageID: string | undefined) =>
      messageID === undefined ? messages.length : messages.findIndex((message) => message.info.id === messageID)
    const [shown, wanted, cut] = [countBefore(info.revert?.messageID), countBefore(before), cutBefore(whole, before)]
    if (!cut || wanted < 0) return yield* noMessage(info.id, before)
    const tools = yield* toolbox.current(state)
    const undone = yield* readEffects(journal, tools, whole, messages.slice(shown))
    const lasting = yield* readEffects(journal, tools, whole, messages.slice(wanted), undoing)
    return { whole, messages, shown, wanted, cut, tools, undone, lasting }
  })

  const previewRewind = Effect.fnUntraced(function* (sessionID: string, before: string) {
    const { tools, undone, lasting } = yield* survey(yield* store.read(sessionID), before)
    const isNew = ({ id }: P.Part) => !undone.undoable.some((call) => call.id === id)
    const staying = allCalls(lasting).flatMap((part): ReadonlyArray<P.RewindChange> =>
      part.type === "tool" ? [{ name: callName(part.tool, part.state.input), action: "stays", reason: noUndo }] : [],
    )
    return {
      changes: [
        ...previewUndo(tools, lasting.undoable.filter(isNew)),
        ...lasting.workflows.flatMap(({ changes }) => changes),
        ...staying,
      ],
    }
  })

  const move = Effect.fnUntraced(function* <A, E>(
    session: Session,
    { before, newest, pick = [], undoing }: Partial<RewindOptions> & { readonly undoing?: Undoing },
    commit: (move: Move) => Effect.Effect<A, E>,
  ) {
    const { id, state, transcript } = session
    const { rewoundIn = state.seq + 1 } = state
    if (state.run) return yield* new P.SessionBusy({ message: `Session ${id} is busy. Rewind it when it is idle.` })
    const { whole, messages, shown, wanted, cut, tools, undone, lasting } = yield* survey(state, before, undoing)
    yield* checkNewest(messages.slice(0, shown), newest)
    const keptSoFar = transcript.entries.flatMap(({ seq, message }) => (seq >= rewoundIn ? [message] : []))
    const [removed, restored] = [[...messages.slice(wanted, shown), ...keptSoFar], messages.slice(shown, wanted)]

    const standing = yield* readHistory(journal, id, cut)
    const past = standing.reduce(replay, emptyState(id))
    const stands = new Set(messages.slice(0, wanted).map(({ info }) => info.id))
    const amended = amendedIn(whole)
      .slice(amendedIn(standing).length)
      .filter(({ part }) => stands.has(part.messageID))

    const changes = [...previewUndo(tools, lasting.undoable), ...lasting.workflows.flatMap((one) => one.changes)]
    const picked = [...(state.picked ?? []), ...pick]
    const unknown = pick.find((name) => !changes.some((change) => change.name === name))
    if (unknown !== undefined)
      return yield* new P.InvalidInput({ message: `pick: there is no change ${unknown.slice(0, 200)}.` })
    const left = changes.filter(
      ({ name, action }) => action === "stays" || (action === "pick" && !picked.includes(name)),
    )
    const to = { cut, before, past, removed, restored, lasting, left, picked, amended }
    return yield* withSteps(
      tools,
      stepsBetween(undone.undoable, lasting.undoable),
      picked,
      env.limits.hookMs,
      commit(to),
    ).pipe(Effect.provideService(Secrets, env.secrets))
  })

  const rewindTo = (sessionID: string, options: Partial<RewindOptions>) =>
    store.transact(sessionID, (session) => {
      const isThere = !session.state.run && options.before === session.state.info.revert?.messageID
      const moved = isThere ? Effect.void : move(session, options, (to) => session.commit((draft) => rewind(draft, to)))
      return Effect.map(moved, () => session.state.info)
    })

  /** The message as it was sent, under whatever the caller changes. */
  const promptFor = Effect.fnUntraced(function* (info: P.SessionInfo, asked: P.Message, changes: P.Prompt) {
    const first = yield* readAcceptance(journal, info, asked.info.id)
    const { system, tools, format, shell } = first?.sessionID === info.id ? first.input : {}
    const isEdit = (changes.text ?? changes.parts ?? changes.shell) !== undefined
    const content = isEdit ? {} : shell === undefined ? { parts: asked.parts.flatMap(asSent) } : { shell }
    const terms = changes.shell === undefined ? { system, tools, format } : {}
    const given = Object.fromEntries(Object.entries(changes).filter(([, value]) => value !== undefined))
    return {
      isEdit,
      prompt: yield* checkPrompt(env, {
        agent: asked.info.agent,
        user: first?.sessionID === info.id ? first.input.user : undefined,
        ...terms,
        ...content,
        ...given,
      }),
    }
  })

  const regenerateIn = Effect.fnUntraced(function* (session: Session, options: RegenerateOptions) {
    const { before, newest, pick, prompt: changes = {} } = options
    const state = yield* store.read(session.id)
    const { messages } = yield* readPage(journal, state)
    const index = messages.findLastIndex(
      (message) => isPersons(message) && (before ?? message.info.id) === message.info.id,
    )
    const asked = messages[index]
    if (!asked) return yield* noMessage(session.id, before)
    const { isEdit, prompt } = yield* promptFor(state.info, asked, changes)
    const duplicate = prompt.messageID && (yield* findDuplicate(session, prompt.messageID, prompt))
    if (duplicate) return duplicate
    yield* checkNewest(messages, newest)
    // Nothing is stopped for a prompt that would be refused.
    const roster = yield* Effect.mapError(rosters.ask(state.info, prompt.user), agentsUnknown)
    yield* submissionOf(state.info, prompt, roster)
    session.lay(roster)
    const standing = new Set(messages.slice(0, index).map(({ info }) => info.id))
    const seen = {
      before: asked.info.id,
      pick,
      newest: messages.findLast(isPersons)?.info.id,
      undoing: isEdit ? "all" : "whole",
    } as const
    if (state.run) {
      yield* Effect.fromResult(yield* command(session.id, (draft) => stopForRewind(draft, standing), "abort"))
      yield* Effect.andThen(runs.quiet(session), stopChildren(session.id))
      yield* runs.undone(session)
    }
    const accepted = yield* store.transact(session.id, () =>
      // The files that it names are read once they are restored.
      move(session, seen, (to) =>
        Effect.flatMap(submissionOf(session.state.info, prompt, roster), (submission) =>
          session.commit((draft) => regenerate(draft, to, submission, isEdit)),
        ),
      ),
    )
    return yield* Effect.fromResult(accepted)
  })

  return {
    rewind: (sessionID, given) => Effect.andThen(checkRewind(given), () => rewindTo(sessionID, given)),
    previewRewind: (sessionID, given) =>
      Effect.flatMap(checkPoint(given), ({ before }) => previewRewind(sessionID, before)),
    unrewind: (sessionID) => rewindTo(sessionID, {}),
    regenerate: Effect.fnUntraced(function* (sessionID: string, options: RegenerateOptions = {}) {
      yield* checkRegenerate(options)
      yield* checkOptions(options.prompt, changeable)
      // A caller that hangs up must not leave the run stopped, and a shutdown must not wait for its undos.
      const regenerating = store.hold(sessionID, (session) => regenerateIn(session, options))
      return yield* Fiber.join(yield* Effect.forkIn(regenerating, scope, { startImmediately: true }))
    }),
  } satisfies Partial<SessionsService>
})
