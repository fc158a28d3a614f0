/** The prompts that the server has yet to accept, in order. With a name, they are stored and shared between windows. */
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as FiberSet from "effect/FiberSet"
import type { Letter, Shelf } from "./shelf.js"
import { holding, openChannel, Windows } from "./windows.js"

export interface Kept extends Letter {
  readonly saved: boolean
  readonly saveProblem?: string | undefined
}

export type Outbox = Effect.Success<ReturnType<typeof makeOutbox>>

const longestWrite = "10 seconds"
/** Longer than a call's deadline. After it the lock's holder is frozen, and the server's check of ids has to do. */
const longestTurn = "35 seconds"

const explain = (error: unknown): string =>
  error instanceof Error && error.name === "QuotaExceededError"
    ? "The browser's storage is full"
    : `The browser's storage cannot be used: ${error instanceof Error ? error.message : String(error)}`

const using = <A>(operation: () => Promise<A>): Effect.Effect<A, string> =>
  Effect.timeoutOrElse(Effect.tryPromise({ try: operation, catch: explain }), {
    duration: longestWrite,
    orElse: () => Effect.fail("The browser's storage does not answer"),
  })

export const makeOutbox = Effect.fnUntraced(function* (sharedName: string | undefined, changed: () => void) {
  const name = `keelson.outbox.${sharedName}`
  const { locks, shelf: openShelf } = yield* Windows
  const shelf = sharedName === undefined ? undefined : openShelf?.(name)
  const run = yield* FiberSet.makeRuntime()
  let stored: ReadonlyArray<Kept> = []
  /** Changes that the shelf does not hold, yet or at all. A removal has no letter. */
  const unstored = new Map<string, Kept | undefined>()
  let lastJob: Fiber.Fiber<void> | undefined

  const letters = (): ReadonlyArray<Kept> => {
    const all = new Map<string, Kept | undefined>([...stored.map((one) => [one.messageID, one] as const), ...unstored])
    return Array.from(all.values()).filter((letter) => letter !== undefined)
  }

  /** Reads and writes keep their order, so that a prompt is never stored ahead of an earlier one. */
  const inTurn = (job: Effect.Effect<void>): Effect.Effect<void> => {
    lastJob = run(Effect.andThen(lastJob ? Fiber.await(lastJob) : Effect.void, Effect.map(job, changed)))
    return Effect.asVoid(Fiber.await(lastJob))
  }

  const read = ({ all }: Shelf) =>
    Effect.map(using(all), (found) => void (stored = found.map((letter) => ({ ...letter, saved: true }))))
  const refresh = () => (shelf ? inTurn(Effect.ignore(read(shelf))) : Effect.void)
  const tell = shelf && (yield* openChannel<"changed">(name, refresh))

  const write = (messageID: string, letter: Letter | undefined, operation: (on: Shelf) => Promise<void>) => {
    const saveProblem = sharedName !== undefined && !shelf ? "There is no IndexedDB here" : undefined
    const kept = letter && { ...letter, saved: false, saveProblem }
    if (kept || shelf) unstored.set(messageID, kept)
    else unstored.delete(messageID)
    changed()
    if (!shelf) return Effect.void
    const store = Effect.gen(function* () {
      // Stored behind one that is not, it would be sent ahead of it by another window, or after a reload.
      const line = letters().filter(({ sessionID }) => sessionID === letter?.sessionID)
      const place = line.findIndex((other) => other.messageID === messageID)
      const blocked = line.find((other, index) => index < place && other.saveProblem)?.saveProblem
      yield* blocked ? Effect.fail(blocked) : using(() => operation(shelf))
      tell?.("changed")
      yield* read(shelf)
      if (unstored.get(messageID) === kept) unstored.delete(messageID)
    })
    return inTurn(
      Effect.catch(store, (problem) =>
        Effect.sync(() => {
          if (kept && unstored.get(messageID) === kept) unstored.set(messageID, { ...kept, saveProblem: problem })
        }),
      ),
    )
  }

  /** Each change shows at once, and gives an effect that waits until it is stored. */
  return {
    letters,
    refresh,
    add: (letter: Letter) => write(letter.messageID, letter, ({ add }) => add(letter)),
    replace: ({ saved: _saved, saveProblem, ...letter }: Kept) =>
      write(letter.messageID, letter, ({ add, replace }) => (saveProblem ? add : replace)(letter)),
    remove: (messageID: string) => write(messageID, undefined, ({ remove }) => remove(messageID)),

    /** Runs a delivery while no other window runs one for this session, on what is stored by then. */
    exclusively: <A>(sessionID: string, delivery: Effect.Effect<A>): Effect.Effect<A> => {
      const turn =
        shelf && locks ? Effect.timeoutOption(holding(locks, `${name}.${sessionID}`), longestTurn) : Effect.void
      return Effect.scoped(turn.pipe(Effect.andThen(Effect.suspend(refresh)), Effect.andThen(delivery)))
    },
  }
})
