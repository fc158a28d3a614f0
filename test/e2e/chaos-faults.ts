/** What can go wrong in a cluster, and a plan of it that a seed decides. The machine's timing is not seeded. */
import { setTimeout } from "node:timers/promises"
import { Effect, Random } from "effect"

/** A supervisor starts a node again if it exits, as it does when it finds the database down. */
const supervise = async ({ node }, pause) => {
  for (let tries = 1; ; tries++) {
    try {
      return await node.start()
    } catch (error) {
      if (node.running() || tries === 30 || !/database|cluster's tables/i.test(node.log.slice(-500))) throw error
      await pause(500)
    }
  }
}

const faults = {
  SIGKILL: { begin: ({ node }) => node.kill(), end: supervise },
  SIGTERM: { begin: ({ node }) => node.terminate(), end: supervise },
  freeze: { begin: ({ node }) => node.signal("SIGSTOP"), end: ({ node }) => node.signal("SIGCONT") },
  "cut-off": { begin: ({ cable }) => cable.pull(), end: ({ cable }) => cable.plug() },
  crash: { of: "database", begin: ({ postgres }) => postgres.stop(), end: ({ postgres }) => postgres.start() },
}

/** Gives functions that draw from one seeded sequence. */
export const makeDice = (seed) => {
  const random = Effect.runSync(Random.withSeed(Random.Random, seed))
  const below = (limit) => Math.floor(random.nextDoubleUnsafe() * limit)
  return { below, pick: (items) => items[below(items.length)] }
}

/** Every five faults have one of each kind. Some last longer than a lease, and the next need not wait for their end. */
export const planFaults = (seed, count, names) => {
  const { below, pick } = makeDice(`faults ${seed}`)
  let deck = []
  return Array.from({ length: count }, () => {
    if (deck.length === 0) deck = Object.keys(faults)
    const [kind] = deck.splice(below(deck.length), 1)
    return { kind, target: faults[kind].of ?? pick(names), afterMs: below(4_000), forMs: below(7_000) }
  })
}

/** `targets` has the parts that a fault of each target needs. A target suffers one fault at a time. */
export const inflict = async (plan, targets, { note, signal }) => {
  // Once the run has failed, nothing more may be started.
  const pause = (ms) => setTimeout(ms, undefined, { signal })
  const lasting = new Map()
  const suffer = async ({ kind, target, forMs }) => {
    note(`${kind} of ${target} begins`)
    await faults[kind].begin(targets[target])
    await pause(forMs)
    await faults[kind].end(targets[target], pause)
    note(`${kind} of ${target} is over`)
  }
  for (const fault of plan) {
    await Promise.all([pause(fault.afterMs), lasting.get(fault.target)])
    const suffering = suffer(fault)
    // It is awaited later, and must not count as unhandled until then.
    suffering.catch(() => {})
    lasting.set(fault.target, suffering)
  }
  await Promise.all(lasting.values())
}
