/** What the calls beyond a point of the history did outside the journal: what can be undone, and what stays. */
import * as Effect from "effect/Effect"
import type { Message, ReadError, RewindChange, ToolPart } from "keelson/protocol"
import type { Commit } from "../domain/commit.js"
import type { EventOf } from "../domain/events/session-event.js"
import { emptyState, findCall } from "../domain/state.js"
import type { Tool } from "../domain/tool.js"
import { replay } from "../machine/evolve.js"
import type { Lasting } from "../machine/history/rewind.js"
import { outputTool } from "../machine/steps/output.js"
import type { Journal } from "../ports/journal.js"
import { cutAt, readHistory } from "../transcript/history.js"
import { absorbAll, OperationLog, type Trace } from "../transcript/operation-log.js"
import { foldTranscript } from "../transcript/transcript.js"

export interface Effects extends Lasting {
  readonly undoable: ReadonlyArray<ToolPart>
}

export const messagesIn = (directory: string | undefined, history: ReadonlyArray<Commit>): ReadonlyArray<Message> =>
  foldTranscript(directory, history).entries.map(({ message }) => message)

/** What the commits say of calls, and their messages do not. All ids are those of parts, unless they say otherwise. */
const factsIn = (history: ReadonlyArray<Commit>) => {
  const ids = () => new Set<string>()
  const [made, started, waited, answered, kept] = [ids(), ids(), ids(), ids(), ids()]
  const tasks: Array<EventOf<"Delegated">> = []
  const byRequest = new Map<string, string>()
  /** By the id of a message that is a call's late outcome. */
  const origins = new Map<string, string | undefined>()
  let concluded: string | undefined
  for (const event of history.flatMap(({ events }) => events)) {
    switch (event._tag) {
      case "Replied":
        for (const { id } of event.parts) made.add(id)
        break
      case "ToolStarted":
        started.add(event.id)
        break
      case "Asked":
        waited.add(event.partID)
        break
      case "CallDeferred":
        waited.add(event.partID)
        byRequest.set(event.call.id, event.partID)
        break
      case "CallResolved":
        concluded = event.partID
        if (event.outcome === "answered") answered.add(event.partID)
        break
      case "CallAmended":
        concluded = event.part.id
        if (event.ran) started.add(event.part.id)
        else if (event.part.state.status === "completed") answered.add(event.part.id)
        break
      case "Delegated":
        tasks.push(event)
        break
      case "DelegationClosed":
        concluded = tasks.find(({ inputID }) => inputID === event.inputID)?.partID
        break
      case "InputAccepted":
        if (event.input.report) origins.set(event.input.id, concluded)
        break
      case "StepStarted":
        if (event.resumes) origins.set(event.id, byRequest.get(event.resumes.id))
        break
      case "Kept":
        origins.set(event.message.info.id, event.origin)
        for (const { id } of event.message.parts) for (const set of event.origin ? [made, started] : [kept]) set.add(id)
        break
      default:
    }
  }
  return { made, started, waited, answered, kept, tasks, origins }
}

/** A copied call ran for another session, and only its state says whether it did anything. */
const seemsToHaveRun = ({ state }: ToolPart): boolean =>
  state.status === "completed"
    ? !state.metadata.deferred
    : state.status === "error" && state.time.end !== state.time.start

/** A rewind restores the todos itself, and looks into each task for its subagent's calls. */
const changesOnlyTheSession: ReadonlySet<string> = new Set(["todowrite", "task", outputTool])

const startOf = ({ state }: ToolPart): number => (state.status === "pending" ? 0 : state.time.start)

const cutShort = (part: ToolPart): ToolPart => {
  const { state } = part
  if (state.status === "completed" || state.status === "error") return part
  const error = "Outcome unknown: it was stopped by the rewind."
  const start = state.status === "running" ? state.time.start : 0
  return { ...part, state: { status: "error", input: state.input, error, time: { start, end: start } } }
}

/**
 * Rewinds may have cut some of their operations out of the history, so the whole journal is read. So are those of the
 * sessions above, whose rewinds store the undoing.
 */
const readWorkflows = Effect.fnUntraced(function* (
  journal: Journal["Service"],
  history: ReadonlyArray<Commit>,
  parts: ReadonlySet<string>,
) {
  const found = history.flatMap(({ seq, events }) =>
    events.flatMap((event) =>
      event._tag === "ToolStarted" && event.workflow && parts.has(event.id)
        ? [[event.id, { since: seq, user: event.user, log: new OperationLog(event.id) }] as const]
        : [],
    ),
  )
  const [sessionID, after] = [history[0]?.sessionID, found[0]?.[1].since]
  if (sessionID && after !== undefined) {
    const logs = found.map(([, { log }]) => log)
    yield* absorbAll(journal, sessionID, after, logs)
    const created = history[0]?.events.find((event) => event._tag === "Created")
    for (const above of created?.ancestors ?? []) yield* absorbAll(journal, above, 0, logs)
  }
  return new Map(found)
})

const changeOf = (
  tool: string,
  { name, state, why = state === "unknown" ? "Its outcome is unknown." : "It cannot be undone." }: Trace,
): RewindChange =>
  state === "undoable"
    ? { name: `${tool}: ${name}`, action: "restore" }
    : { name: `${tool}: ${name}`, action: "stays", reason: why }

/** Which workflows are undone: all, those that leave nothing done, or none. */
export type Undoing = "all" | "whole" | "none"

/** `gone` are the messages of `history` from some point on. Subagents' calls count too. */
export const readEffects = Effect.fnUntraced(function* (
  journal: Journal["Service"],
  tools: ReadonlyArray<Tool>,
  history: ReadonlyArray<Commit>,
  gone: ReadonlyArray<Message>,
  undoing: Undoing = "none",
  isOpen: (partID: string) => boolean = () => false,
): Effect.fn.Return<Effects, ReadError> {
  const { made, started, waited, answered, kept, tasks, origins } = factsIn(history)
  const goneParts = new Set(gone.flatMap(({ parts }) => parts.map(({ id }) => id)))
  const [outcomes, steps]: [Array<Lasting["outcomes"][number]>, Array<Message>] = [[], []]
  const [undoable, calls]: [Array<ToolPart>, Array<ToolPart>] = [[], []]
  const logs = yield* readWorkflows(journal, history, goneParts)
  const workflows: Array<Lasting["workflows"][number]> = []

  const stays = (part: ToolPart, agent: string): ReadonlyArray<ToolPart> => {
    const { id, state } = part
    const tool = tools.find(({ name }) => name === part.tool)
    if (kept.has(id)) return [part]
    const { since, user, log } = logs.get(id) ?? {}
    if (log && since !== undefined && !tool?.readOnly) {
      const changes = log.traces().flatMap((trace) => (trace.state === "undone" ? [] : [changeOf(part.tool, trace)]))
      const staying = changes.filter(({ action }) => action === "stays").length
      const isKept =
        undoing === "none" || isOpen(id) || (undoing === "whole" && staying > 0 && state.status === "completed")
      if (isKept || staying === changes.length) return changes.length > 0 ? [cutShort(part)] : []
      workflows.push({ part, since, user, agent, changes })
      return []
    }
    if (tool?.readOnly || changesOnlyTheSession.has(part.tool)) return []
    if (!made.has(id)) return seemsToHaveRun(part) ? [part] : []
    if (answered.has(id)) return [part]
    // A subagent that is still at work may be about to start one.
    if (!started.has(id) && (state.status !== "pending" || waited.has(id))) return []
    const isKnown = state.status === "completed" || (state.status === "error" && state.metadata?.stopped === true)
    if (!tool?.undo || !isKnown) return [cutShort(part)]
    undoable.push(part)
    return []
  }

  const [asked] = gone
  for (const message of gone) {
    const { info, parts } = message
    const origin = origins.get(info.id)
    if (origin !== undefined && !goneParts.has(origin)) outcomes.push({ message, origin })
    else if (info.role === "assistant") {
      const staying = parts.flatMap((part) => (part.type === "tool" ? stays(part, info.agent) : []))
      const isOwnStep = info.parentID === asked?.info.id && !info.stays && !info.resumes && !info.shell
      if (!isOwnStep) calls.push(...staying)
      else if (staying.length > 0) steps.push({ info, parts: staying })
    }
  }

  const goneTasks = tasks.filter(({ partID }) => goneParts.has(partID))
  for (const sessionID of new Set(goneTasks.map((task) => task.sessionID))) {
    const head = yield* journal.head(sessionID)
    if (!head) continue
    const below = yield* readHistory(journal, sessionID, cutAt(head.seq + 1))
    const all = messagesIn(head.info.directory, below)
    // A subagent may have had earlier tasks, which stand.
    const first = all.findIndex(({ info }) => goneTasks.some(({ inputID }) => inputID === info.id))
    if (first < 0) continue
    // A workflow that is still open there undoes itself, once the rewind has stopped its subagent.
    const state = below.reduce(replay, emptyState(sessionID))
    const isOpenThere = (id: string) => (findCall(state, id)?.status ?? "finished") !== "finished"
    const child = yield* readEffects(journal, tools, below, all.slice(first), undoing, isOpenThere)
    const since = history.find(({ events }) => events.some((event) => goneTasks[0] === event))?.seq ?? 0
    workflows.push(...child.workflows.map((one) => ({ ...one, since, ranIn: one.ranIn ?? sessionID })))
    undoable.push(...child.undoable)
    const lasting = [...child.steps, ...child.outcomes.map(({ message }) => message)]
    calls.push(...lasting.flatMap(({ parts }) => parts.filter((part) => part.type === "tool")), ...child.calls)
  }
  return {
    outcomes,
    steps,
    calls,
    undoable,
    workflows: workflows.toSorted((a, b) => startOf(a.part) - startOf(b.part)),
  }
})
