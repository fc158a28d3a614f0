/** The backend. A shop is a tenant and a customer is its user. All that the desk remembers is in keelson's database. */
import { type Model, open, tool } from "keelson/promise"
import { z } from "zod"
import type { Payments } from "./payments.ts"
import { money, orders, type Person, personOf, shops } from "./shops.ts"

export interface Services {
  readonly model: Model
  /** A SQLite file or a `postgres://` URL. */
  readonly database: string
  readonly payments: Payments
  /** Says who sent a request. */
  readonly identify: (request: Request) => Promise<Person | undefined>
}

/** What the page and the model are told of a refund, while it runs and when it has ended. */
export type Refund = {
  readonly stage: "confirm" | "review" | "paying" | "paid" | "kept" | "declined" | "expired" | "already refunded"
  readonly order: string
  readonly item: string
  readonly amount: string
  readonly receipt?: string
}

const ordersOf = (payments: Payments, user: string | undefined) =>
  Promise.all(
    orders
      .filter(({ customer }) => customer === user)
      .map(async (order) => ({ ...order, refund: await payments.find(order) })),
  )

const ordersTool = (payments: Payments) =>
  tool({
    name: "orders",
    description: "Lists the customer's orders.",
    input: z.object({}),
    readOnly: true,
    run: (_, { user }) => ordersOf(payments, user),
  })

/** The model only names the order. Whose it is, what it cost and who must agree are decided here. */
export const refundTool = (payments: Payments, customer: Person) =>
  tool({
    name: "refund",
    description: "Refunds an order in full. It asks the customer or a manager to agree, so do not ask first.",
    input: z.object({ order: z.string().describe("The order's id.") }),
    workflow: async (input, { id: key, once, approve, note }): Promise<Refund> => {
      const order = orders.find(({ id, customer: owner }) => id === input.order && owner === customer.id)
      if (!order) throw new Error("This customer has no such order.")
      const at = (stage: Refund["stage"]) => ({ stage, order: order.id, item: order.item, amount: money(order.cents) })

      // Both facts can change while the refund waits, so they are stored.
      const { isRefunded, isSmall } = await once(
        "check",
        async () => ({
          isRefunded: (await payments.find(order)) !== undefined,
          isSmall: order.cents <= shops[customer.shop].limit,
        }),
        { repeatable: true },
      )
      if (isRefunded) return at("already refunded")

      const { approved, expired } = isSmall
        ? await approve("customer", { input: at("confirm"), answeredBy: "user", expiresAfter: "1 day" })
        : await approve("manager", { input: at("review"), expiresAfter: "3 days" })
      if (!approved) return at(expired ? "expired" : isSmall ? "kept" : "declined")

      await note({ metadata: { preview: at("paying") } })
      // After a crash this runs again with the same key. It has no undo, so a regenerated reply keeps the payment.
      // The key is the call's id, by which a page finds the payment of a call that was stopped halfway.
      const receipt = await once("pay", () => payments.refund(order, key), { repeatable: true, retry: { attempts: 5 } })
      return receipt === null ? at("already refunded") : { ...at("paid"), receipt }
    },
  })

const agentFor = (payments: Payments, customer: Person) => ({
  name: "support",
  prompt: `You help ${customer.name} with orders from ${shops[customer.shop].name}. Be brief, and write plain text.
A refund that was stopped may have been paid, so look at the orders before you speak of it.
Policy: ${shops[customer.shop].policy}`,
  tools: [ordersTool(payments), refundTool(payments, customer)],
  // A customer's "cancel it" is about an order, and must not stop the run.
  delivery: "steer" as const,
})

export const openDesk = async ({ model, database, payments, identify }: Services) => {
  const keelson = await open({
    name: "support-desk",
    model,
    database,
    agents: ({ user }) => {
      const customer = personOf(user)
      if (!customer) throw new Error("This chat belongs to no customer.")
      return [agentFor(payments, customer)]
    },
  })

  const handler = keelson.handler({
    basePath: "/agent",
    authorize: async (request) => {
      const person = await identify(request)
      if (person?.role === "customer") return { tenant: person.shop, user: person.id }
      // A manager may read all of the shop's chats here, and acts through `manage`.
      return person && request.method === "GET" ? { tenant: person.shop } : undefined
    },
  })

  const manage = (manager: Person) => {
    if (manager.role !== "manager") throw new Error("Only a manager may do this.")
    const shop = keelson.tenant(manager.shop)
    const nameOf = (user: string | undefined) => personOf(user)?.name ?? "Others"
    const forReview = async () => (await shop.requests()).approvals.filter(({ operation }) => operation === "manager")
    return {
      overview: async () => {
        const [refunds, recent, failed, usage] = await Promise.all([
          forReview(),
          shop.list({ limit: 50 }),
          shop.list({ state: "failed" }),
          shop.usage({ from: new Date().setUTCHours(0, 0, 0, 0), by: ["user"] }),
        ])
        const chats = recent.map(async ({ id, user, time }) => ({
          id,
          customer: nameOf(user),
          updated: time.updated,
          orders: await ordersOf(payments, user),
        }))
        return {
          refunds: refunds.map(({ id, user, input }) => ({ ...(input as Refund), id, customer: nameOf(user) })),
          chats: await Promise.all(chats),
          failed: failed.map(({ id, user }) => ({ id, customer: nameOf(user) })),
          usage: usage.map(({ user, tokens, cost }) => ({ customer: nameOf(user), tokens, cost })),
        }
      },
      /** Says whether the refund was still waiting for a manager. */
      decide: async (id: string, approved: boolean) => {
        if (!(await forReview()).some((request) => request.id === id)) return false
        await shop.decide(id, { approved, by: manager.name })
        return true
      },
      retry: (chat: string) => shop.retry(chat),
      reply: (chat: string, text: string) => shop.append(chat, { author: manager.name, text }),
    }
  }

  return { handler, manage, orders: (customer: Person) => ordersOf(payments, customer.id), close: keelson.close }
}

export type Desk = Awaited<ReturnType<typeof openDesk>>
export type Overview = Awaited<ReturnType<ReturnType<Desk["manage"]>["overview"]>>
export type Orders = Awaited<ReturnType<Desk["orders"]>>
