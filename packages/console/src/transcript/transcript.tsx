/** The scrolling transcript. It follows the tail until a person scrolls up. */
import type { OpenSession } from "keelson/client"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import { client, useClient } from "../store.js"
import { Icon } from "../widgets/icon.js"
import { attempt } from "../widgets/toasts.js"
import { compactionAt } from "./compaction.js"
import { Regenerate, Undone } from "./going-back.js"
import { Message } from "./message.js"

const pageSize = 100
const nearPixels = 24

const useTail = () => {
  const scroller = useRef<HTMLDivElement>(null)
  const [following, setFollowing] = useState(true)
  const place = useRef({ following: true, top: 0, height: 0 })
  const follow = (wanted: boolean) => {
    place.current.following = wanted
    setFollowing(wanted)
  }
  // The view moves up only when a person scrolls or the content shrinks, and only the first lets go.
  const onScroll = () => {
    if (!scroller.current) return
    const { scrollTop, scrollHeight, clientHeight } = scroller.current
    const gap = scrollHeight - scrollTop - clientHeight
    if (scrollTop < place.current.top && scrollHeight >= place.current.height && gap > 2) follow(false)
    else if (gap < nearPixels) follow(true)
    place.current.top = scrollTop
    place.current.height = scrollHeight
  }
  const toEnd = () => {
    follow(true)
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight })
    onScroll()
  }
  useLayoutEffect(() => {
    if (!scroller.current) return
    const observer = new ResizeObserver(() => place.current.following && toEnd())
    for (const element of [scroller.current, ...scroller.current.children]) observer.observe(element)
    return () => observer.disconnect()
  }, [])
  return { scroller, following, onScroll, toEnd, letGo: () => follow(false) }
}

/** The messages to draw. At the tail they stay few, however long the session has been open. */
const useDrawn = (id: string, { messages, hasEarlier }: OpenSession, following: boolean) => {
  const [firstID, setFirstID] = useState<string>()
  const found = messages.findIndex(({ info }) => info.id === firstID)
  const restart = found === -1 || (following && messages.length - found > 2 * pageSize)
  const start = restart ? Math.max(0, messages.length - pageSize) : found
  useLayoutEffect(() => setFirstID(messages[start]?.info.id), [messages[start]?.info.id])
  const showEarlier = async () => {
    if (start === 0) await client.loadEarlier(id)
    const view = client.getSnapshot().views.get(id)
    if (view?.type !== "ready") return
    const first = view.messages.findIndex(({ info }) => info.id === firstID)
    setFirstID(view.messages[Math.max(0, first - pageSize)]?.info.id)
  }
  return { messages: messages.slice(start), hasEarlier: hasEarlier || start > 0, showEarlier }
}

export const Transcript = ({ id, view, working }: { id: string; view: OpenSession; working: boolean }) => {
  const { scroller, following, onScroll, toEnd, letGo } = useTail()
  const submissions = useClient((state) => state.submissions.get(id))
  const active = useClient((state) => state.statuses.has(id))
  const undoneID = useClient((state) => state.sessions?.find((session) => session.id === id)?.revert?.messageID)
  const last = active || undoneID !== undefined ? undefined : view.messages.at(-1)?.info
  const statuses = new Map(submissions?.map(({ messageID, status }) => [messageID, status]))
  useLayoutEffect(toEnd, [submissions?.at(-1)?.messageID])

  const { messages, hasEarlier, showEarlier } = useDrawn(id, view, following)
  const shellLines = new Set(
    messages.flatMap(({ info }) => (info.role === "assistant" && info.shell ? [info.parentID] : [])),
  )

  // Earlier messages arrive above, so the distance from the end is what must stay the same.
  const fromEnd = useRef<number | undefined>(undefined)
  useLayoutEffect(() => {
    if (scroller.current && fromEnd.current !== undefined)
      scroller.current.scrollTop = scroller.current.scrollHeight - fromEnd.current
    fromEnd.current = undefined
  }, [messages[0]?.info.id])
  const loadEarlier = () => {
    fromEnd.current = scroller.current ? scroller.current.scrollHeight - scroller.current.scrollTop : undefined
    letGo()
    attempt(showEarlier())
  }
  return (
    <div class="reader">
      <div
        class="transcript"
        ref={scroller}
        onScroll={onScroll}
        tabIndex={0}
        role="log"
        aria-label="Transcript"
        aria-busy={working}
      >
        <div class="messages">
          {hasEarlier && (
            <button class="earlier" onClick={loadEarlier}>
              Show earlier messages
            </button>
          )}
          {messages.length === 0 && undoneID === undefined && <p class="empty">No messages yet.</p>}
          {messages.map((message, index) => (
            <Message
              key={message.info.id}
              message={message}
              status={view.outcomes.get(message.info.id) ?? statuses.get(message.info.id)}
              compaction={compactionAt(messages, index, active)}
              shell={shellLines.has(message.info.id)}
              final={message.info === last}
            />
          ))}
          {last?.role === "assistant" && !last.summary && !last.shell && <Regenerate key={last.id} id={id} />}
          {undoneID !== undefined && <Undone key={undoneID} id={id} messageID={undoneID} />}
          {working && <span class="status accent pulsing">Working</span>}
        </div>
      </div>
      {!following && (
        <button class="latest" onClick={toEnd}>
          <Icon name="down" /> Latest
        </button>
      )}
    </div>
  )
}
