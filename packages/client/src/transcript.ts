/** One session's content as a pure fold: a snapshot, and then the events that are newer than it. */
import type * as P from "keelson/protocol"
import { foldDelta } from "keelson/protocol"

export interface Transcript {
  /** The snapshot holds everything up to this commit. */
  readonly base: number
  /** The newest commit heard of. Some of its events may be still to come. */
  readonly seq: number
  readonly messages: ReadonlyArray<P.Message>
  /** Fetches the page before `messages`. */
  readonly next: string | undefined
  readonly todos: ReadonlyArray<P.Todo>
  readonly queue: P.InputQueue
  readonly scheduled: ReadonlyArray<P.ScheduledInput>
  /** Streamed text was missed, which only another snapshot can supply. */
  readonly gap: boolean
}

type Delta = Extract<P.Event, { type: "message.part.delta" }>["properties"]

export const upsert = <A>(items: ReadonlyArray<A>, item: A, same: (other: A) => boolean): ReadonlyArray<A> => {
  const index = items.findLastIndex(same)
  return index < 0 ? [...items, item] : items.with(index, item)
}

export const without = <A>(items: ReadonlyArray<A>, unwanted: (item: A) => boolean): ReadonlyArray<A> =>
  items.some(unwanted) ? items.filter((item) => !unwanted(item)) : items

const isOpen = ({ info }: P.Message): boolean => info.role === "assistant" && info.time.completed === undefined

const isStreamed = (part: P.Part): part is P.TextPart | P.ReasoningPart =>
  (part.type === "text" || part.type === "reasoning") && part.time !== undefined && part.time.end === undefined

export const isStreaming = ({ messages }: Transcript): boolean =>
  messages.findLast(({ info }) => info.role === "assistant")?.parts.some(isStreamed) ?? false

/** Keeps the earlier pages that `known` has loaded, and the identity of messages that can no longer change. */
export const fromSnapshot = (snapshot: P.Snapshot, known?: Transcript): Transcript => {
  const { seq, todos, queue, scheduled = [], next } = snapshot
  const fresh = { base: seq, seq, todos, queue, scheduled, next, messages: snapshot.messages, gap: false }
  const start = known?.messages.findLastIndex(({ info }) => info.id === snapshot.messages[0]?.info.id) ?? -1
  if (!known || start < 0) return fresh
  const latest = snapshot.messages.map((message, index) => {
    const old = known.messages[start + index]
    return old?.info.id === message.info.id && !isOpen(old) && old.parts.length === message.parts.length ? old : message
  })
  const earlier = known.messages.slice(0, start)
  return earlier.some(isOpen) ? fresh : { ...fresh, messages: earlier.concat(latest), next: known.next }
}

/** Searches from the end, where nearly every change is. */
const indexOf = ({ messages }: Transcript, id: string): number => messages.findLastIndex(({ info }) => info.id === id)

const changeParts = (
  state: Transcript,
  index: number,
  change: (message: P.Message) => ReadonlyArray<P.Part>,
): Transcript => {
  const message = state.messages[index]
  if (!message) return state
  const parts = change(message)
  return parts === message.parts ? state : { ...state, messages: state.messages.with(index, { ...message, parts }) }
}

const dequeue = (state: Transcript, id: string): Transcript => {
  const inputs = without(state.queue.inputs, ({ messageID }) => messageID === id)
  return inputs === state.queue.inputs ? state : { ...state, queue: { ...state.queue, inputs } }
}

const unschedule = (state: Transcript, id: string): Transcript => {
  const scheduled = without(state.scheduled, ({ messageID }) => messageID === id)
  return scheduled === state.scheduled ? state : { ...state, scheduled }
}

const putInfo = (state: Transcript, info: P.MessageInfo): Transcript => {
  const index = indexOf(state, info.id)
  const known = state.messages[index]
  const ended = info.role === "assistant" && info.time.completed !== undefined
  if (known) {
    const parts = ended ? without(known.parts, isStreamed) : known.parts
    return { ...state, messages: state.messages.with(index, { info, parts }) }
  }
  // A step whose start was not heard lies on an earlier page.
  if (ended && state.next !== undefined) return state
  return dequeue({ ...state, messages: [...state.messages, { info, parts: [] }] }, info.id)
}

/** Parts are stored in their final order, so each goes ahead of those that have only been streamed. */
const storePart = ({ parts }: P.Message, part: P.Part): ReadonlyArray<P.Part> => {
  const stored = parts.filter((other) => !isStreamed(other))
  const streamed = parts.filter((other) => isStreamed(other) && other.id !== part.id)
  return [...upsert(stored, part, ({ id }) => id === part.id), ...streamed]
}

const announcePart = (message: P.Message, part: P.Part): ReadonlyArray<P.Part> => {
  if (!isOpen(message)) return message.parts
  const known = message.parts.find(({ id }) => id === part.id)
  const isNews =
    known === undefined ||
    (known.type === "tool" && known.state.status === "running") ||
    (isStreamed(known) && isStreamed(part) && part.text.length > known.text.length)
  return isNews ? upsert(message.parts, part, (other) => other === known) : message.parts
}

const mergeDelta = (state: Transcript, delta: Delta): Transcript => {
  const { messageID, partID } = delta
  const index = indexOf(state, messageID)
  const message = state.messages[index]
  if (!message || !isOpen(message)) return state
  const part = message.parts.find(({ id }) => id === partID)
  if (part && !isStreamed(part)) return state
  const text = part && foldDelta(part.text, delta)
  if (!part || text === undefined) return { ...state, gap: true }
  if (text.length === part.text.length) return state
  return changeParts(state, index, ({ parts }) => parts.with(parts.indexOf(part), { ...part, text }))
}

const change = (state: Transcript, { type, properties, cursor }: P.Event): Transcript => {
  switch (type) {
    case "message.updated":
      return putInfo(state, properties.info)
    case "message.removed":
      return { ...state, messages: without(state.messages, ({ info }) => info.id === properties.messageID) }
    case "message.part.updated": {
      const put = cursor === undefined ? announcePart : storePart
      return changeParts(state, indexOf(state, properties.part.messageID), (message) => put(message, properties.part))
    }
    case "message.part.removed":
      return changeParts(state, indexOf(state, properties.messageID), ({ parts }) =>
        without(parts, ({ id }) => id === properties.partID),
      )
    case "message.part.delta":
      return mergeDelta(state, properties)
    case "session.status":
      // Nothing streams while a run waits to retry or has ended.
      if (properties.status.type === "busy") return state
      return changeParts(state, state.messages.findLastIndex(isOpen), ({ parts }) => without(parts, isStreamed))
    case "todo.updated":
      return { ...state, todos: properties.todos }
    case "queue.updated": {
      const { input } = properties
      const inputs = upsert(state.queue.inputs, input, ({ messageID }) => messageID === input.messageID)
      return { ...unschedule(state, input.messageID), queue: { ...state.queue, inputs } }
    }
    case "input.scheduled": {
      const { input } = properties
      const scheduled = upsert(state.scheduled, input, ({ messageID }) => messageID === input.messageID)
      return { ...state, scheduled: scheduled.toSorted((a, b) => a.at - b.at) }
    }
    case "queue.delivered":
    case "input.settled":
      return dequeue(unschedule(state, properties.messageID), properties.messageID)
    case "queue.held":
      return { ...state, queue: { ...state.queue, held: properties.held } }
    default:
      return state
  }
}

export const applyEvent = (state: Transcript, event: P.Event): Transcript => {
  const seq = event.seq ?? state.seq
  if (seq < state.seq) return state
  // A live event follows its commit, so one from the snapshot's own commit may still be news.
  if (event.cursor === undefined) return change(state, event)
  return seq <= state.base ? state : { ...change(state, event), seq }
}
