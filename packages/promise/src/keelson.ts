/** `Sessions`, with promises for Effects and an async iterable for the Stream. */
import * as Effect from "effect/Effect"
import type { EventOptions, SessionsService, Turn } from "keelson/engine"
import { type Event, type Outcome, type Prompt, type Status, textOf } from "keelson/protocol"
import type { Runner } from "./runner.js"

type Promised<Method> = Method extends (...args: infer Args) => Effect.Effect<infer A, unknown>
  ? (...args: Args) => Promise<A>
  : never

/** Every method but these is mirrored as it is, so a new one on `Sessions` must be listed in `makeKeelson`. */
type Mirrored = Exclude<
  keyof SessionsService,
  "prompt" | "promptAsync" | "tenant" | "statuses" | "subscribe" | "events"
>
type Mirror = { readonly [Name in keyof Pick<SessionsService, Mirrored>]: Promised<SessionsService[Name]> }

export interface Answer extends Turn {
  /** The reply's text, or `""` when there was no reply. */
  readonly text: string
}

/** A refusal rejects with its tagged error. A run that fails does not reject: its settlement says why. */
export interface Keelson extends Mirror, AsyncDisposable {
  /** Resolves once the input is stored. It will be answered or visibly settled. */
  readonly promptAsync: (sessionID: string, prompt: string | Prompt) => Promise<Outcome>
  /** `promptAsync`, then waits for the input to settle. */
  readonly prompt: (sessionID: string, prompt: string | Prompt) => Promise<Answer>
  /** By session id, with idle sessions left out. */
  readonly statuses: () => Promise<Readonly<Record<string, Status>>>
  /** Listens from this call until the loop is left or the engine closes. */
  readonly events: (options?: EventOptions) => AsyncIterableIterator<Event>
  /** Stops work without aborting it: with a database, the next `open` finishes it. */
  readonly close: () => Promise<void>
}

const toPrompt = (prompt: string | Prompt): Prompt => (typeof prompt === "string" ? { text: prompt } : prompt)

const toAnswer = (turn: Turn): Answer => ({
  ...turn,
  text: turn.message.info.role === "assistant" ? textOf(turn.message) : "",
})

export const makeKeelson = (sessions: SessionsService, { run, iterate, close }: Runner): Keelson => ({
  usage: () => run(sessions.usage()),
  erase: () => run(sessions.erase()),
  find: (key, options) => run(sessions.find(key, options)),
  schedule: (id, prompt, options) => run(sessions.schedule(id, toPrompt(prompt), options)),
  scheduled: (id) => run(sessions.scheduled(id)),
  decide: (requestID, decision) => run(sessions.decide(requestID, decision)),
  submitResult: (requestID, value, options) => run(sessions.submitResult(requestID, value, options)),
  create: (options) => run(sessions.create(options)),
  get: (id) => run(sessions.get(id)),
  list: (query) => run(sessions.list(query)),
  update: (id, changes) => run(sessions.update(id, changes)),
  remove: (id) => run(sessions.remove(id)),
  fork: (id, options) => run(sessions.fork(id, options)),
  rewind: (id, options) => run(sessions.rewind(id, options)),
  unrewind: (id) => run(sessions.unrewind(id)),
  export: (id) => run(sessions.export(id)),
  import: (data, options) => run(sessions.import(data, options)),
  diff: (id) => run(sessions.diff(id)),

  promptAsync: (id, prompt) => run(sessions.promptAsync(id, toPrompt(prompt))),
  prompt: (id, prompt) => run(Effect.map(sessions.prompt(id, toPrompt(prompt)), toAnswer)),
  input: (id, messageID) => run(sessions.input(id, messageID)),
  settled: (id, messageID) => run(sessions.settled(id, messageID)),
  abort: (id, options) => run(sessions.abort(id, options)),
  compact: (id, options) => run(sessions.compact(id, options)),

  queue: (id) => run(sessions.queue(id)),
  editQueued: (id, messageID, content) => run(sessions.editQueued(id, messageID, content)),
  withdraw: (id, messageID) => run(sessions.withdraw(id, messageID)),

  status: (id) => run(sessions.status(id)),
  statuses: () => run(sessions.statuses),
  activity: () => run(sessions.activity()),
  messages: (id, page) => run(sessions.messages(id, page)),
  message: (id, messageID) => run(sessions.message(id, messageID)),
  todos: (id) => run(sessions.todos(id)),
  snapshot: (id, page) => run(sessions.snapshot(id, page)),
  timeline: (id) => run(sessions.timeline(id)),

  requests: (id) => run(sessions.requests(id)),
  replyPermission: (requestID, reply, message) => run(sessions.replyPermission(requestID, reply, message)),
  replyQuestion: (requestID, answers) => run(sessions.replyQuestion(requestID, answers)),
  rejectQuestion: (requestID) => run(sessions.rejectQuestion(requestID)),

  events: (options) => iterate(sessions.events(options)),
  recover: (id) => run(sessions.recover(id)),
  close,
  [Symbol.asyncDispose]: close,
})
