/** Plays one story against real engines, lets everything settle, shuts them down, and says what went wrong. */
import { setImmediate } from "node:timers/promises"
import * as Effect from "effect/Effect"
import type { SessionsService } from "keelson/engine"
import { Auditor, isAtRest } from "./auditor.js"
import { withGates } from "./awaits.js"
import { Calls, type HostCall } from "./calls.js"
import { Fakes } from "./fakes.js"
import { Host, key, tenants } from "./host.js"
import { type Node, Nodes } from "./nodes.js"
import { freshSetup, type Setup } from "./options.js"
import { nth, Person } from "./person.js"
import { Product } from "./product.js"
import { SeededRandom } from "./random.js"
import { patienceMs } from "./real-work.js"
import { SimulatedScheduler } from "./scheduler.js"
import { type Action, type Features, featuresOf, type Story } from "./story.js"
import { periods } from "./timers.js"
import type { Violation } from "./violation.js"

/** A crash on one side of the story's nth commit, counted from the crash before it. */
export interface CrashPoint {
  readonly commit: number
  readonly side: "before" | "after"
}

export interface StoryResult {
  readonly violation: Violation | undefined
  readonly commits: number
  /** How many of the crash points were reached. */
  readonly crashes: number
  /** How many steps of the host's tools a `cut` could have come at. */
  readonly steps: number
  readonly calls: ReadonlyArray<HostCall>
}

const mostRounds = 300

class Simulation {
  readonly auditor: Auditor
  readonly scheduler: SimulatedScheduler
  readonly fakes: Fakes
  readonly nodes: Nodes
  private readonly person: Person
  private readonly host: Host
  private readonly features: Features
  private readonly product: Product

  constructor(seed: number, setup: Setup, used: Features) {
    const product = new Product(setup, seed)
    const features = {
      ...used,
      hook: used.hook || product.onNotice !== undefined || product.hooks.onReply !== undefined,
      tenants: used.tenants || product.hasCode,
    }
    this.product = product
    this.features = features
    this.auditor = new Auditor(features.hook, new Calls(product.tools.map(({ tool }) => tool.name)))
    this.person = new Person(this.auditor, product)
    this.host = new Host(this.auditor, product)
    const random = new SeededRandom(~seed)
    this.scheduler = new SimulatedScheduler(random)
    this.fakes = new Fakes(this.auditor, product, random, this.scheduler)
    this.nodes = new Nodes(
      {
        scheduler: this.scheduler,
        random,
        auditor: this.auditor,
        fakes: this.fakes,
        host: this.host,
        product,
        features,
      },
      setup,
    )
  }

  open(): void {
    this.nodes.start(0)
    this.run()
    for (const node of this.nodes.up) {
      for (const tenant of tenants) {
        const session = { ...this.product.newSession(), ...(this.features.users && { user: "ada" }) }
        this.nodes.use(node, (all) =>
          this.features.tenants ? all.tenant(tenant).create({ ...session, key }) : all.create(session),
        )
      }
    }
    this.run()
    this.auditor.check(this.auditor.sessions.size > 0, "no-defect", "the engine did not start, or made no session")
  }

  run(tasks?: number): void {
    const quiet = this.scheduler.run(tasks)
    this.auditor.check(
      quiet || this.scheduler.held || tasks !== undefined,
      "everything-settles",
      "the engine never stops working",
    )
    const [error] = this.scheduler.errorsLogged
    this.auditor.check(!error, "no-defect", error ?? "")
  }

  /** Runs until the engines and the host's promises are all still, or only `tasks` tasks, and checks the host's invariants. */
  async proceed(tasks?: number): Promise<void> {
    this.run(tasks)
    if (tasks === undefined) await this.drain()
    else await this.release()
    await this.checkHost(false)
  }

  async checkHost(ended: boolean): Promise<void> {
    const { auditor } = this
    if (auditor.violation) return
    const broken = await this.product.brokenInvariant(() => ({ calls: auditor.calls.all, ended }))
    auditor.violation ??= broken
  }

  private async drain(): Promise<void> {
    while (!this.auditor.violation && ((await this.release()) || (await this.product.work.pause()))) this.run()
  }

  /** Lets a workflow's promises move, and gives whether the engines were held for that. */
  private async release(): Promise<boolean> {
    if (!this.scheduler.held) return false
    await setImmediate()
    this.scheduler.held = false
    return true
  }

  act(action: Action): void {
    const { fakes, nodes, scheduler } = this
    const call = nth(fakes.calls, action.which)
    const node = nodes.slots[action.node ?? 0] ?? nodes.up[0]
    switch (action.do) {
      case "model-says":
        return call && fakes.say(call, action.nearLimit)
      case "model-streams":
        return call && fakes.stream(call)
      case "model-calls":
        return call && fakes.callTools(call, action.tools)
      case "model-fails":
        return call && fakes.fail(call, action.fault)
      case "judge-says": {
        const asked = nth(fakes.judgeCalls, action.which)
        return asked && fakes.judge(asked, action.verdict)
      }
      case "tool-ends": {
        const run = nth(fakes.runs, action.which)
        return run && fakes.endRun(run, action.fails)
      }
      case "wait":
        return scheduler.advance(action.ms)
      case "cut":
        return void (nodes.cutAt = nodes.steps + action.step)
      case "hook-fails":
        return void (this.host.hookFailures = action.times)
      case "start":
        return nodes.start(nodes.slots[0] ? 1 : 0)
      case "thaw":
        return nodes.up.forEach((frozen) => nodes.thaw(frozen))
      default:
        return node && this.actOn(node, action)
    }
  }

  /** The faults stop, and the model, the tools and the person all answer. */
  async settle(): Promise<void> {
    const { nodes, fakes, auditor, person } = this
    this.host.hookFailures = 0
    for (const { timers } of auditor.sessions.values()) timers.recurred.clear()
    for (let round = 0; round < mostRounds && !auditor.violation; round++) {
      for (const node of nodes.up) {
        nodes.thaw(node)
        // It stays for a call that still waits for its approval.
        if (node.crashAt !== "effect") node.crashAt = undefined
        node.disk.failures.times = 0
      }
      if (nodes.up.length === 0) nodes.start(0)
      await this.proceed()
      if (auditor.atRest && auditor.noticesHeard && person.waiting === 0 && fakes.open === 0)
        return auditor.checkFamilies()
      const commits = auditor.commits
      this.answerEverything()
      await this.drain()
      if (auditor.commits === commits)
        this.scheduler.advance(Math.max(1_000 * 1.2 ** Math.min(round, 60), this.shortestWait))
    }
    const stuck = [...auditor.sessions].filter(([, books]) => !isAtRest(books)).map(([id]) => id)
    const slow = `the host's code still waits, and a real wait may last ${patienceMs} ms`
    auditor.check(this.product.work.unfinished === 0, "everything-settles", slow)
    auditor.check(!auditor.atRest || auditor.noticesHeard, "notices-arrive", "a notice never reached the hook")
    auditor.check(
      false,
      "everything-settles",
      `still at work: ${stuck.join(", ") || "none"}; callers waiting: ${person.waiting}`,
    )
  }

  /** How long it is until a workflow's next wait is over, however far off. */
  private get shortestWait(): number {
    const ends = [...this.auditor.sessions.values()].flatMap(({ workflows }) =>
      [...workflows.waits].flatMap(({ until }) => until ?? []),
    )
    return ends.length > 0 ? Math.min(...ends) - this.scheduler.now : 0
  }

  async close(): Promise<void> {
    const { scheduler, fakes, nodes, auditor } = this
    for (const node of nodes.up) nodes.shutDown(node)
    do this.run()
    while (await this.release())
    const left = { fibers: scheduler.fibers, timers: scheduler.timers.size, calls: fakes.open }
    auditor.check(
      left.fibers + left.timers + left.calls === 0,
      "nothing-left",
      `left after closing: ${JSON.stringify(left)}`,
    )
  }

  private answerEverything(): void {
    const { fakes, nodes, person, host } = this
    for (const call of Array.from(fakes.calls)) fakes.say(call)
    for (const run of Array.from(fakes.runs)) fakes.endRun(run)
    for (const [sessionID, { ledger, deferrals, workflows, timers }] of this.auditor.sessions) {
      for (const node of nodes.up) {
        for (const id of ledger.requests.keys()) nodes.use(node, (sessions) => person.answer(sessions, id, "once"))
        for (const call of deferrals.open.values()) nodes.use(node, (sessions) => host.resolve(sessions, call))
        // A recurring prompt must fire once more, whatever it has been through, before it is withdrawn.
        for (const id of timers.recurred) nodes.use(node, (sessions) => sessions.withdraw(sessionID, id))
        // A signal that nothing bounds is sent, and the others time out.
        const waits = [...workflows.waits]
        for (const { name, partID } of waits)
          if (waits.every((wait) => wait.partID !== partID || wait.until === undefined))
            nodes.use(node, (sessions) => sessions.signal(sessionID, name))
        const carryOn = { do: "prompt", intent: "pure_continue", delivery: "if_idle" } as const
        if (ledger.queueHeld && !ledger.deleted)
          nodes.use(node, (sessions) => person.prompt(sessions, sessionID, carryOn))
      }
    }
    this.run()
  }

  private actOn(node: Node, action: Action): void {
    switch (action.do) {
      case "storage-fails":
        return void (node.disk.failures = { times: action.times, stored: action.stored === true })
      case "crash":
        return action.at ? void (node.crashAt = action.at) : this.nodes.crash(node)
      case "shut-down":
        return this.nodes.shutDown(node)
      case "freeze":
        return this.nodes.freeze(node)
      default:
        return this.nodes.use(node, (sessions) => this.ask(sessions, action))
    }
  }

  private ask(sessions: SessionsService, action: Action): Effect.Effect<unknown, unknown> {
    const { person, host, auditor } = this
    const sessionID = nth(auditor.sessions.keys(), action.which) ?? ""
    switch (action.do) {
      case "prompt":
        return person.prompt(sessions, sessionID, action)
      case "shell":
        return person.shell(sessions, sessionID)
      case "call":
        return sessions.call(sessionID, action.tool, {})
      case "signal":
        return host.signal(sessions, sessionID, action.again)
      case "resend":
        return person.resend(sessions, action.which)
      case "withdraw":
        return person.withdraw(sessions, sessionID)
      case "release":
        return sessions.releaseQueue(sessionID)
      case "schedule":
        return person.schedule(sessions, sessionID, { at: this.scheduler.now + action.ms }, action.user)
      case "recur":
        return person.schedule(sessions, sessionID, { cron: periods[action.every].cron }, action.user)
      case "append":
        return person.append(sessions, sessionID)
      case "retry": {
        const failed = [...auditor.sessions].flatMap(([id, { failures }]) => (failures.failed.length > 0 ? [id] : []))
        return person.retry(sessions, nth(failed, action.which) ?? sessionID)
      }
      case "share":
        return host.share(sessions, sessionID, action.users)
      case "rewind": {
        const before = nth(auditor.sessions.get(sessionID)?.ledger.accepted ?? [], auditor.commits)
        return before ? sessions.rewind(sessionID, { before }) : Effect.void
      }
      case "regenerate": {
        const before = nth(auditor.sessions.get(sessionID)?.ledger.accepted ?? [], auditor.commits)
        return action.edits ? person.edit(sessions, sessionID, before) : sessions.regenerate(sessionID)
      }
      case "unrewind":
        return sessions.unrewind(sessionID)
      case "unschedule":
        return person.unschedule(sessions, sessionID)
      case "resolve": {
        const call = host.pick(action.which, action.again)
        const tenant = call && auditor.sessions.get(call.sessionID)?.tenant
        return call ? host.resolve(tenant ? sessions.tenant(tenant) : sessions, call, action) : Effect.void
      }
      case "trespass":
        return host.trespass(sessions, sessionID, action.which)
      case "browse":
      case "erase":
        return host[action.do](sessions, nth(tenants, action.which) ?? tenants[0])
      case "abort":
        return sessions.abort(sessionID, { keepQueue: action.keepQueue })
      case "compact":
        return sessions.compact(sessionID)
      case "fork":
        return sessions.fork(sessionID)
      case "delete":
        return sessions.remove(sessionID)
      case "answer": {
        const requestID = nth(
          [...auditor.sessions.values()].flatMap(({ ledger }) => [...ledger.requests.keys()]),
          action.which,
        )
        return requestID ? person.answer(sessions, requestID, action.reply, action.instead) : Effect.void
      }
      default:
        return Effect.void
    }
  }
}

const playOn = async (
  simulation: Simulation,
  story: Story,
  crashPoints: ReadonlyArray<CrashPoint>,
): Promise<StoryResult> => {
  const { auditor, nodes } = simulation
  simulation.open()
  const opening = auditor.commits
  let [crashes, since] = [0, opening]
  nodes.crashesAt = (side) => {
    const point = crashPoints[crashes]
    if (point?.side !== side || auditor.commits - since + (side === "before" ? 1 : 0) !== point.commit) return false
    ;[crashes, since] = [crashes + 1, auditor.commits]
    return true
  }
  for (const action of story) {
    if (auditor.violation) break
    simulation.act(action)
    await simulation.proceed(action.tasks)
  }
  await simulation.settle()
  await simulation.checkHost(true)
  const commits = auditor.commits - opening
  await simulation.close()
  return { violation: auditor.violation, commits, crashes, steps: nodes.steps, calls: auditor.calls.all }
}

export const play = async (
  story: Story,
  seed: number,
  setup: Setup,
  crashPoints: ReadonlyArray<CrashPoint> = [],
): Promise<StoryResult> => {
  const simulation = new Simulation(seed, await freshSetup(setup), featuresOf(story))
  const playing = () => playOn(simulation, story, crashPoints)
  return simulation.auditor.calls.tools.size > 0 ? withGates(playing) : playing()
}
