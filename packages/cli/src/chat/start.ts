/** What is checked before the screen opens, so that a mistake is one line in the shell. */
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import type { Client, ClientState } from "keelson/client"
import { CommandFailed } from "../exit.js"
import { parseAddress, type SessionOptions } from "../session-options.js"

export interface Endpoint {
  readonly url: string
  readonly password: string | undefined
  /** Hears of each session that the person opens. */
  readonly onOpen?: (sessionID: string) => void
}

const messageOf = (error: unknown): string =>
  Predicate.hasProperty(error, "message") && Predicate.isString(error.message) ? error.message : String(error)

const refuse = (message: string) => Effect.fail(new CommandFailed({ message }))

export const remoteEndpoint = (address: string): Effect.Effect<Endpoint, CommandFailed> =>
  Effect.map(parseAddress(address), (url) => ({ url, password: process.env.KEELSON_SERVER_PASSWORD || undefined }))

const inTime = Effect.timeoutOrElse({
  duration: "30 seconds",
  orElse: () => refuse("The server did not answer in 30 seconds."),
})

export const loadCatalog = Effect.fnUntraced(function* (client: Client, url: string, { agent }: SessionOptions) {
  const explain = (error: unknown) =>
    Predicate.isTagged(error, "Unauthorized")
      ? `${url} wants its password. Set it in KEELSON_SERVER_PASSWORD.`
      : `Cannot use ${url}: ${messageOf(error)}`
  const catalog = yield* inTime(
    Effect.tryPromise({
      try: () => client.catalog(),
      catch: (error) => new CommandFailed({ message: explain(error) }),
    }),
  )
  const names = catalog.agents.map(({ name }) => name)
  if (agent === undefined || names.includes(agent)) return catalog
  return yield* refuse(`There is no agent named ${agent}. Choose from: ${names.join(", ")}.`)
})

/** Waits until the state gives a value. */
const until = <A>(client: Client, read: (state: ClientState) => A | undefined) =>
  Effect.gen(function* () {
    const found = Promise.withResolvers<A>()
    const check = () => {
      const value = read(client.getSnapshot())
      if (value !== undefined) found.resolve(value)
    }
    const unsubscribe = client.subscribe(check)
    yield* Effect.addFinalizer(() => Effect.sync(unsubscribe))
    check()
    return yield* Effect.promise(() => found.promise)
  }).pipe(Effect.scoped, inTime)

const latestHere = Effect.fnUntraced(function* (client: Client) {
  while (true) {
    const sessions = yield* until(client, (state) => state.sessions)
    const latest = sessions.find(({ parentID, directory }) => parentID === undefined && directory === process.cwd())
    if (latest !== undefined) return latest.id
    if (!client.getSnapshot().hasMoreSessions)
      return yield* refuse("There is no session in this directory to continue.")
    yield* Effect.tryPromise({
      try: () => client.loadMoreSessions(),
      catch: (error) => new CommandFailed({ message: messageOf(error) }),
    })
    yield* until(client, (state) => state.sessions !== sessions || !state.hasMoreSessions || undefined)
  }
})

const existing = Effect.fnUntraced(function* (client: Client, sessionID: string) {
  yield* Effect.acquireRelease(
    Effect.sync(() => client.open(sessionID)),
    (release) => Effect.sync(release),
  )
  const view = yield* until(client, ({ views }) =>
    views.get(sessionID)?.type === "loading" ? undefined : views.get(sessionID),
  )
  if (view.type === "not-found") return yield* refuse(`There is no session ${sessionID}. keelson sessions lists them.`)
  return view.type === "failed" ? yield* refuse(view.problem.message) : sessionID
}, Effect.scoped)

/** Gives nothing for a new session, which is made only when its first prompt is sent. */
export const findSession = (
  client: Client,
  options: SessionOptions,
): Effect.Effect<string | undefined, CommandFailed> => {
  if (options.session !== undefined) return existing(client, options.session)
  return options.continue ? latestHere(client) : Effect.undefined
}
