/** Stores a copy as many small commits, between which other sessions write. It comes to exist with the last. */
import * as Effect from "effect/Effect"
import type * as P from "keelson/protocol"
import type { EventOf } from "../../domain/events/session-event.js"
import { sizeOf } from "../../domain/size.js"
import type { NextID } from "../../machine/ids.js"
import type { Session } from "../../store/session.js"
import { closed, rehomed, withOutcomesOnce } from "./history.js"

export interface Copy {
  readonly created: Omit<EventOf<"Created">, "_tag">
  readonly messages: ReadonlyArray<P.Message>
  readonly todos: ReadonlyArray<P.Todo>
}

const commitBytes = 64 * 1024
/** The newest messages are read most, so a commit takes at most this share of those that are left. */
const share = 1 / 16

/** Where the commit that begins at `from` ends. A message that is too large for any has one to itself. */
const endOfCommit = (messages: ReadonlyArray<P.Message>, from: number): number => {
  const most = from + Math.ceil((messages.length - from) * share)
  for (let [end, size] = [from, 0]; end < most; end++) {
    size += sizeOf(messages[end])
    if (size > commitBytes) return Math.max(end, from + 1)
  }
  return most
}

/** A caller that hangs up does not stop it, since an import that is cut short uses up its id. */
export const writeCopy = Effect.fnUntraced(function* (
  session: Session,
  copy: Copy,
  nextID: NextID,
  keeps: (messageID: string) => boolean,
) {
  const { created, todos } = copy
  const messages = rehomed(closed(withOutcomesOnce(copy.messages)), session.id, nextID, keeps)
  for (let from = 0; ; yield* Effect.yieldNow) {
    const end = endOfCommit(messages, from)
    const [isFirst, isLast] = [from === 0, end === messages.length]
    const batch = messages.slice(from, end)
    yield* session.commit((draft) => {
      if (isFirst) draft.emit({ _tag: "Created", ...created, ...(!isLast && { copying: true }) })
      for (const message of batch) draft.emit({ _tag: "Imported", message })
      if (isLast && !isFirst) draft.emit({ _tag: "Copied" })
      if (isLast && todos.length > 0) draft.emit({ _tag: "TodosWritten", objective: 0, todos, current: true })
    })
    if (isLast) return session.state.info
    from = end
  }
}, Effect.uninterruptible)
