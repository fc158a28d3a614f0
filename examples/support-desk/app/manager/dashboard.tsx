"use client"
import { type ReactNode, useState, useTransition } from "react"
import type { Overview } from "../../desk.ts"
import { money } from "../../shops.ts"
import { decide, reply, retry } from "../actions.ts"
import { useLiveChat, useLive } from "../hooks.ts"
import { Transcript } from "../transcript.tsx"

/** Runs one of the manager's actions, and keeps the reason if it is refused. */
const useAction = (onDone?: () => void) => {
  const [problem, setProblem] = useState<string>()
  const [isPending, start] = useTransition()
  const run = (action: () => Promise<string | undefined>) =>
    start(async () => {
      const refusal = await action().catch(() => "That did not go through. Please try again.")
      setProblem(refusal)
      if (!refusal) onDone?.()
    })
  const notice = problem && (
    <p role="alert" className="notice">
      {problem}
    </p>
  )
  return { run, isPending, notice }
}

const List = ({ title, empty, children }: { title: string; empty: string; children: Array<ReactNode> }) => (
  <section className="card list" aria-label={title}>
    <h2>{title}</h2>
    {children.length > 0 ? children : <p className="quiet">{empty}</p>}
  </section>
)

const Conversation = ({ id, customer, orders }: Overview["chats"][number]) => {
  const { messages, status } = useLiveChat(id)
  const [text, setText] = useState("")
  const { run, isPending, notice } = useAction(() => setText(""))
  return (
    <section className="card chat">
      <h2>{`Chat with ${customer}`}</h2>
      <Transcript messages={messages} orders={orders} isBusy={status === "streaming"} />
      {notice}
      <form className="composer" onSubmit={(event) => (event.preventDefault(), run(() => reply(id, text)))}>
        <input
          aria-label="Your reply"
          placeholder="Reply in person"
          maxLength={4000}
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
        <button className="primary" disabled={isPending || !text.trim()}>
          Send
        </button>
      </form>
    </section>
  )
}

export const Dashboard = ({ initial }: { initial: Overview }) => {
  const { value, isStale } = useLive("/manager/overview", initial)
  const { run, isPending, notice } = useAction()
  const [chosen, choose] = useState<Overview["chats"][number]>()
  // The open chat must not change under a reply that is being written.
  if (!chosen && value.chats[0]) choose(value.chats[0])
  return (
    <main className="split manager">
      <aside>
        {isStale && (
          <p role="status" className="notice">
            Reconnecting. These lists may be out of date.
          </p>
        )}
        {notice}
        <List title="Refunds to approve" empty="No refund is waiting.">
          {value.refunds.map(({ id, customer, item, order, amount }) => (
            <div key={id}>
              <div className="row">
                <div className="grow">
                  <b>{item}</b>
                  <small>{`${customer} · ${order}`}</small>
                </div>
                <b className="amount">{amount}</b>
              </div>
              <div className="buttons">
                <button className="primary" disabled={isPending} onClick={() => run(() => decide(id, true))}>
                  Approve
                </button>
                <button disabled={isPending} onClick={() => run(() => decide(id, false))}>
                  Decline
                </button>
              </div>
            </div>
          ))}
        </List>
        <List title="Failed chats" empty="No chat has failed.">
          {value.failed.map(({ id, customer }) => (
            <div key={id} className="row">
              <div className="grow">
                <b>{customer}</b>
                <small className="status bad">Got no answer</small>
              </div>
              <button disabled={isPending} onClick={() => run(() => retry(id))}>
                Try again
              </button>
            </div>
          ))}
        </List>
        <List title="Recent chats" empty="Nobody has written yet.">
          {value.chats.map((chat) => (
            <button key={chat.id} className="row" aria-pressed={chat.id === chosen?.id} onClick={() => choose(chat)}>
              <b className="grow">{chat.customer}</b>
              <small suppressHydrationWarning>
                {new Date(chat.updated).toLocaleString("en-US", { dateStyle: "medium", timeStyle: "short" })}
              </small>
            </button>
          ))}
        </List>
        <List title="Usage today (UTC)" empty="The assistant has not been used today.">
          {value.usage.map(({ customer, tokens, cost }) => (
            <div key={customer} className="row">
              <span className="grow">{customer}</span>
              <small>{`${tokens.toLocaleString("en-US")} tokens · ${money(cost * 100)}`}</small>
            </div>
          ))}
        </List>
      </aside>
      {chosen ? (
        <Conversation key={chosen.id} {...(value.chats.find(({ id }) => id === chosen.id) ?? chosen)} />
      ) : (
        <p className="card chat empty quiet">Your customers’ chats will appear here.</p>
      )}
    </main>
  )
}
