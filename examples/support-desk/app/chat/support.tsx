"use client"
import { useRef, useState } from "react"
import type { Orders } from "../../desk.ts"
import { money } from "../../shops.ts"
import { type Message, useLiveChat, useLive } from "../hooks.ts"
import { Transcript } from "../transcript.tsx"

export const Support = ({ name, initial, isScripted }: { name: string; initial: Orders; isScripted: boolean }) => {
  const { chat, messages, status, error, sendMessage, regenerate, stop, addToolApprovalResponse } =
    useLiveChat("support")
  const orders = useLive("/chat/orders", initial).value
  const [text, setText] = useState("")
  const [editing, setEditing] = useState<string>()
  const box = useRef<HTMLInputElement>(null)
  const isBusy = status === "submitted" || status === "streaming"
  const last = messages.at(-1)

  const edit = (message?: Message) => {
    setEditing(message?.id)
    setText(message?.parts.map((part) => (part.type === "text" ? part.text : "")).join("") ?? "")
    box.current?.focus()
  }
  const send = async () => {
    if (!text.trim()) return
    if (!editing) setText("")
    await sendMessage({ text, messageId: editing })
    // A refused edit keeps its words in the box.
    if (editing && !chat.error) edit()
  }
  const actions = (message: Message) => {
    if (message.metadata?.delivery === "unsent")
      return <button onClick={() => chat.resend(message.id)}>Send again</button>
    if (message.role === "user") return <button onClick={() => edit(message)}>Edit</button>
    if (message !== last || isBusy || message.metadata?.author) return null
    return <button onClick={() => regenerate()}>{message.metadata?.error ? "Try again" : "Answer again"}</button>
  }
  const suggestions = [
    ...orders.filter(({ refund }) => !refund).map(({ item }) => `Refund my ${item.toLowerCase()}`),
    "What is your policy?",
    "Any care tips?",
    ...(isScripted ? ["Pretend there is an outage"] : []),
  ]

  return (
    <main className="split customer">
      <aside>
        <h2>Your orders</h2>
        {orders.map(({ id, item, cents, refund }) => (
          <div key={id} className="card row">
            <div className="grow">
              <b>{item}</b>
              <small>{`${id} · ${money(cents)}`}</small>
            </div>
            <small className={`status ${refund ? "good" : "plain"}`}>{refund ? "Refunded" : "Delivered"}</small>
          </div>
        ))}
      </aside>
      <section className="card chat">
        <Transcript
          messages={messages}
          orders={orders}
          isBusy={isBusy}
          answer={addToolApprovalResponse}
          actions={actions}
        >
          <p className="bubble">{`Hello ${name.split(" ")[0]}, how can we help?`}</p>
        </Transcript>
        {chat.connection === "offline" ? (
          <p role="status" className="notice">
            Reconnecting. Your chat is saved.
          </p>
        ) : (
          error &&
          !last?.metadata?.error && (
            <p role="alert" className="notice">
              That did not go through. Please try again.
            </p>
          )
        )}
        <div className="chips">
          {editing ? (
            <button onClick={() => edit()}>Cancel editing</button>
          ) : (
            suggestions.map((words) => (
              <button key={words} disabled={chat.connection === "loading"} onClick={() => sendMessage({ text: words })}>
                {words}
              </button>
            ))
          )}
        </div>
        <form className="composer" onSubmit={(event) => (event.preventDefault(), void send())}>
          <input
            ref={box}
            aria-label="Message"
            placeholder="Write a message"
            maxLength={4000}
            value={text}
            onChange={(event) => setText(event.target.value)}
          />
          {isBusy && (
            <button type="button" onClick={stop}>
              Stop
            </button>
          )}
          <button className="primary" disabled={!text.trim()}>
            {editing ? "Save" : "Send"}
          </button>
        </form>
      </section>
    </main>
  )
}
