/** Passes the events of one Codex process on to the session, up to the turn's ending. */
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import type { BackendTurn } from "keelson/engine"
import type { Failure, Todo } from "keelson/protocol"
import type { CodexEvent, CodexItem } from "../exec/events.js"
import { type ToolUse, toolUseOf } from "../exec/tool-use.js"
import { threadLost } from "./failures.js"

interface Heard {
  threadID?: string
  lastError?: string
  ending?: Extract<CodexEvent, { type: "turn.completed" | "turn.failed" }>
}

const toTodo = ({ text, completed }: { readonly text: string; readonly completed: boolean }): Todo => ({
  content: text,
  status: completed ? "completed" : "pending",
  priority: "medium",
})

const itemRelay = (turn: BackendTurn) => {
  const started = new Set<string>()
  let speaking: "text" | "reasoning" | undefined

  // Codex gives whole messages, which would run together as deltas.
  const say = (kind: "text" | "reasoning", text: string) => {
    const gap = speaking === kind ? "\n\n" : ""
    speaking = kind
    return turn.say(kind, gap + text)
  }

  const use = ({ id: callID, name, title, input, status, output, exitCode }: ToolUse) => {
    const call = { callID, name, title, input }
    const isNew = !started.has(callID)
    started.add(callID)
    if (isNew) speaking = undefined
    if (status === "running") return isNew ? turn.callStarted(call) : Effect.void
    const metadata = exitCode === undefined ? undefined : { exit: exitCode }
    return turn.callEnded(call, { output, isError: status === "failed", metadata })
  }

  return (item: CodexItem, ended: boolean): Effect.Effect<void> => {
    if (item.type === "todo_list") return turn.writeTodos(item.items.map(toTodo))
    if ("text" in item && ended && item.text !== "")
      return say(item.type === "reasoning" ? item.type : "text", item.text)
    const toolUse = toolUseOf(item, ended)
    return toolUse ? use(toolUse) : Effect.void
  }
}

export const relay = Effect.fnUntraced(function* (events: Stream.Stream<CodexEvent>, turn: BackendTurn) {
  const heard: Heard = {}
  const relayItem = itemRelay(turn)

  const hear = (event: CodexEvent): Effect.Effect<void, Failure> => {
    if ("item" in event) return relayItem(event.item, event.type === "item.completed")
    if (event.type === "error") heard.lastError = event.message
    if (event.type === "turn.completed" || event.type === "turn.failed") heard.ending = event
    if (event.type !== "thread.started") return Effect.void
    heard.threadID = event.thread_id
    if (turn.resume === undefined) return turn.opened(event.thread_id)
    // Asked to resume a thread that it cannot find, Codex may begin another without a word.
    return event.thread_id === turn.resume ? Effect.void : Effect.fail(threadLost(turn.resume, event.thread_id))
  }

  yield* events.pipe(
    Stream.takeUntil(({ type }) => type === "turn.completed" || type === "turn.failed"),
    Stream.runForEach(hear),
  )
  return heard
})
