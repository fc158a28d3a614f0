/** The same methods, confined to a scope. Sessions and requests outside it do not exist. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Record from "effect/Record"
import * as Schema from "effect/Schema"
import * as P from "keelson/protocol"
import { Name } from "#internal/protocol"
import { usageOf } from "./usage.js"
import { Journal } from "../ports/journal.js"
import { SessionStore } from "../store/session-store.js"
import { sessionNotFound } from "../transcript/scan.js"
import { readActivity } from "./activity.js"
import { makeAnswering } from "./answering.js"
import { readStatuses } from "./reading.js"
import { isWithin, namesAnother, type Scope, Sender } from "../domain/scope.js"
import type { SessionsService } from "./sessions.js"
import { makeErasing } from "./erasing.js"

const isName = Schema.is(Name)

const confinedToAnother = (field: keyof Scope) =>
  new P.InvalidInput({ message: `${field}: this handle is confined to another.` })

const looksLikeID = (key: string) => /^ses_[\da-f]{12}\w+$/.test(key)

type OfOneSession = (sessionID: string, ...rest: ReadonlyArray<never>) => Effect.Effect<unknown, unknown>

/** Only a method that may fail with `SessionNotFound` can be refused as one of another's session. */
type SessionMethod = {
  [Name in keyof SessionsService]: SessionsService[Name] extends OfOneSession
    ? P.SessionNotFound extends Effect.Error<ReturnType<SessionsService[Name]>>
      ? Name
      : never
    : never
}[keyof SessionsService]

export const makeConfining = Effect.gen(function* () {
  const journal = yield* Journal
  const store = yield* SessionStore
  const answering = yield* makeAnswering
  const erase = yield* makeErasing

  /** A method with no rule here runs only if its first argument is a session in the scope, so a new one is confined. */
  const confine = (all: SessionsService, scope: Scope): SessionsService => {
    // An empty name is what a failed look-up of a customer gives, and must never stand for everyone.
    if (!isName(scope.tenant)) throw new P.InvalidInput({ message: "tenant: expected a name of 1 to 256 characters." })

    const { user } = scope
    if ("user" in scope && !isName(user))
      throw new P.InvalidInput({ message: "user: expected a name of 1 to 256 characters." })

    /** A tenant never changes, so memory will do. A share may have ended on another node. A damaged session is nobody's. */
    const within = (sessionID: string): Effect.Effect<P.SessionInfo | undefined, P.StorageUnavailable> =>
      Effect.suspend(() => {
        const { exists, info } = store.peek(sessionID)?.state ?? {}
        const isSettled = exists && (user === undefined || info?.user === user)
        const found = isSettled ? Effect.succeed(info) : Effect.map(journal.head(sessionID), (head) => head?.info)
        return found.pipe(
          Effect.catchTag("SessionDamaged", () => Effect.undefined),
          Effect.map((known) => (known && isWithin(scope, known) ? known : undefined)),
        )
      })
    const has = (sessionID: string) =>
      Effect.flatMap(within(sessionID), (info) => (info ? Effect.succeed(info) : sessionNotFound(sessionID)))
    const isOwner = (info: P.SessionInfo) => user === undefined || info.user === user
    const owns = (sessionID: string, what: string) =>
      Effect.filterOrFail(
        has(sessionID),
        isOwner,
        () => new P.InvalidInput({ message: `user: only a session's owner may ${what} it.` }),
      )
    const own =
      (method: unknown) =>
      (sessionID: string, ...rest: ReadonlyArray<never>) =>
        Effect.andThen(has(sessionID), () => (method as OfOneSession)(sessionID, ...rest))
    const checkNamed = (named: Scope | undefined) => {
      const field = namesAnother(scope, named)
      return field ? confinedToAnother(field) : Effect.void
    }

    /** Puts the user's name to what is sent. What is no object is left for the method to refuse. */
    const signed = <Given extends Scope | undefined, A, E>(
      sessionID: string,
      given: Given,
      send: (given: Given) => Effect.Effect<A, E>,
    ) =>
      has(sessionID).pipe(
        Effect.andThen(checkNamed({ user: given?.user })),
        Effect.andThen(() => send(user !== undefined && Predicate.isObject(given) ? { ...given, user } : given)),
        Effect.provideService(Sender, scope),
      )

    /** An edit would run under its sender's name. */
    const sent = Effect.fnUntraced(function* (sessionID: string, messageID: string) {
      yield* has(sessionID)
      if (user === undefined) return
      const input = (yield* store.read(sessionID)).queue.find(({ id }) => id === messageID)
      if (input?.user !== user) return yield* new P.NotFound({ message: "No such input of this user is in the queue." })
    })

    /** Keys are each user's own, so a session's id is how anyone else who has it names it. */
    const find: SessionsService["find"] = Effect.fnUntraced(function* (key, options) {
      if (namesAnother(scope, options)) return undefined
      if (looksLikeID(key) && (yield* within(key))) return (yield* journal.head(key))?.info
      return yield* all.find(key, { ...options, ...scope })
    })

    return {
      ...(Record.map({ ...all }, own) as Pick<SessionsService, SessionMethod>),
      tenant: (tenant, through = all) => {
        if (tenant !== scope.tenant) throw confinedToAnother("tenant")
        return confine(through, scope)
      },
      user: (name) => {
        if (user !== undefined && name !== user) throw confinedToAnother("user")
        return confine(all, { ...scope, user: name })
      },
      create: Effect.fnUntraced(function* (options) {
        yield* checkNamed(options)
        // A page that has lost a shared chat must not begin a private one in its place.
        if (user !== undefined && options?.key && looksLikeID(options.key) && !(yield* within(options.key)))
          return yield* sessionNotFound(options.key)
        return yield* all.create({ ...options, ...scope })
      }),
      import: (data, options) => Effect.andThen(checkNamed(options), all.import(data, { ...options, ...scope })),
      find,
      list: (query) => (namesAnother(scope, query) ? Effect.succeed([]) : all.list({ ...query, ...scope })),
      share: (id, users) => Effect.andThen(owns(id, "share"), () => all.share(id, users)),
      remove: (id) => Effect.andThen(owns(id, "remove"), () => all.remove(id)),
      fork: (id, options = {}) => signed(id, options, (given) => all.fork(id, given)),
      prompt: (id, prompt) => signed(id, prompt, (given) => all.prompt(id, given)),
      promptAsync: (id, prompt) => signed(id, prompt, (given) => all.promptAsync(id, given)),
      schedule: (id, prompt, options) => signed(id, prompt, (given) => all.schedule(id, given, options)),
      call: (id, name, input, options = {}) => signed(id, options, (given) => all.call(id, name, input, given)),
      regenerate: (id, options) =>
        signed(id, options?.prompt ?? {}, (prompt) =>
          all.regenerate(id, user === undefined ? options : { ...options, prompt }),
        ),
      editQueued: (id, messageID, content) =>
        Effect.andThen(sent(id, messageID), () => all.editQueued(id, messageID, content)),
      statuses: readStatuses(journal, scope),
      activity: () => readActivity(journal, store, scope),
      usage: usageOf(journal, scope.tenant, user),
      erase: () => erase(all, scope),
      subscribe: (options) => all.subscribe({ ...options, ...scope }),
      events: (options) => all.events({ ...options, ...scope }),
      ...answering(scope),
    }
  }
  return confine
})
