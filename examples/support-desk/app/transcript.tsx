/** A chat's messages in a customer's words. The manager reads the same. */
import { type DynamicToolUIPart, isToolUIPart, type ToolUIPart } from "ai"
import type { ReactNode } from "react"
import type { Orders, Refund } from "../desk.ts"
import { money } from "../shops.ts"
import type { Message } from "./hooks.ts"

type Answer = (response: { id: string; approved: boolean }) => unknown
type Call = ToolUIPart | DynamicToolUIPart
type Shown = Omit<Refund, "stage"> & { readonly stage: Refund["stage"] | "unpaid" | "paid anyway" | "paid otherwise" }

const stages: Record<Shown["stage"], [tone: string, words: string, detail?: string]> = {
  confirm: ["waiting", "Waiting for confirmation"],
  review: ["waiting", "Waiting for a manager to approve"],
  paying: ["working", "Sending the money"],
  paid: ["good", "Refunded"],
  kept: ["plain", "Order kept", "No money was sent."],
  declined: ["bad", "Declined by the manager", "No money was sent."],
  expired: ["plain", "Request expired", "No money was sent."],
  "already refunded": ["plain", "Already refunded", "No more money was sent."],
  unpaid: ["plain", "Not refunded", "This request ended early, and no money was sent."],
  "paid anyway": ["good", "Refunded", "The money was already on its way."],
  "paid otherwise": ["plain", "This order has been refunded"],
}

/** A call that was stopped, or failed, has no result. Only the payment provider knows whether it paid. */
const cutShort = ({ input, toolCallId }: Call, orders: Orders): Shown | undefined => {
  const { order } = (input ?? {}) as Partial<Refund>
  const found = orders.find(({ id }) => id === order)
  if (!found) return undefined
  const about = { order: found.id, item: found.item, amount: money(found.cents) }
  if (!found.refund) return { ...about, stage: "unpaid" }
  const { key, receipt } = found.refund
  return { ...about, receipt, stage: key === toolCallId ? "paid anyway" : "paid otherwise" }
}

const RefundCard = ({ part, orders, answer }: { part: Call; orders: Orders; answer: Answer | undefined }) => {
  const isCut = part.state === "output-error" || part.state === "output-denied"
  const refund = isCut ? cutShort(part, orders) : ((part.output ?? part.input) as Partial<Shown> | undefined)
  if (isCut && !refund) return <small>No order was refunded.</small>
  if (!refund?.stage) return <small className="status working">Working on the refund</small>
  const [tone, words, detail] = stages[refund.stage]
  return (
    <section className="card refund" aria-label="Refund">
      <div className="row">
        <div className="grow">
          <b>{refund.item}</b>
          <small>{`Order ${refund.order}${refund.receipt ? ` · Receipt ${refund.receipt}` : ""}`}</small>
        </div>
        <b className="amount">{refund.amount}</b>
      </div>
      <p className={`status ${tone}`}>{words}</p>
      {detail && <small>{detail}</small>}
      {answer && part.state === "approval-requested" && refund.stage === "confirm" && (
        <div className="buttons">
          <button className="primary" onClick={() => answer({ id: part.approval.id, approved: true })}>
            Confirm refund
          </button>
          <button onClick={() => answer({ id: part.approval.id, approved: false })}>Keep order</button>
        </div>
      )}
    </section>
  )
}

const remarkOn = ({ delivery, error, stopped, retry, cut }: Message["metadata"] = {}) => {
  if (delivery) return delivery === "unsent" && <small className="status bad">Not sent</small>
  if (error) return <small className="status bad">Sorry, we could not answer just now. Our team can see this.</small>
  if (retry) return <small className="status working">This is taking longer than usual</small>
  return (stopped || cut) && <small>{stopped ? "Reply stopped" : "This reply was cut short."}</small>
}

export const Transcript = (props: {
  messages: ReadonlyArray<Message>
  orders: Orders
  isBusy: boolean
  answer?: Answer
  actions?: (message: Message) => ReactNode
  children?: ReactNode
}) => (
  <div className="scroller">
    <div role="log" aria-label="Conversation" aria-busy={props.isBusy}>
      {props.children}
      {props.messages.map((message) => (
        <article key={message.id} className={message.role}>
          {message.metadata?.author && <small>{`${message.metadata.author}, manager`}</small>}
          {message.parts.map((part, index) => {
            if (part.type === "text")
              return (
                <p key={index} className="bubble">
                  {part.text}
                </p>
              )
            if (!isToolUIPart(part)) return null
            if (part.type === "tool-refund")
              return <RefundCard key={index} part={part} orders={props.orders} answer={props.answer} />
            return part.type === "tool-orders" && <small key={index}>Looked up the orders</small>
          })}
          {remarkOn(message.metadata)}
          <div className="links">{props.actions?.(message)}</div>
        </article>
      ))}
      {props.isBusy && props.messages.at(-1)?.role === "user" && <small className="status working">Typing</small>}
    </div>
  </div>
)
