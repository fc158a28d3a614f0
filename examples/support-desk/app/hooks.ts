import { Chat, useChat } from "@ai-sdk/react"
import type { UIMessage } from "ai"
import { liveChat, type LiveMetadata } from "keelson/chat"
import { useEffect, useMemo, useState } from "react"

interface Metadata extends LiveMetadata {
  readonly author?: string
}

export type Message = UIMessage<Metadata>

/** A chat that stays equal to the server's. `id` is a customer's key for it, or its session id. */
export const useLiveChat = (id: string) => {
  const chat = useMemo(() => liveChat(Chat<Message>, { id, api: "/agent/chat" }), [id])
  return { ...useChat({ chat }), chat }
}

/** Reads `url` again whenever keelson tells this person of a change, and keeps the last value while the server is away. */
export const useLive = <Value>(url: string, initial: Value) => {
  const [value, setValue] = useState(initial)
  const [isStale, setStale] = useState(false)
  useEffect(() => {
    let events: EventSource | undefined
    let reads = Promise.resolve()
    let isDue = false
    const read = async () => {
      isDue = false
      const response = await fetch(url)
      if (!response.ok) return setStale(true)
      setValue(await response.json())
      setStale(false)
    }
    const listen = () => {
      // A browser has only six connections for all of a site's tabs, and gives a stream up after a 503.
      if (document.hidden) return events?.close()
      if (events && events.readyState !== EventSource.CLOSED) return
      events = new EventSource("/agent/event")
      events.onerror = () => setStale(true)
      events.onmessage = ({ data }) => {
        if (isDue || JSON.parse(data).type === "message.part.delta") return
        isDue = true
        reads = reads.then(read).catch(() => setStale(true))
      }
    }
    listen()
    const timer = setInterval(listen, 1000)
    return () => (clearInterval(timer), events?.close())
  }, [url])
  return { value, isStale }
}
