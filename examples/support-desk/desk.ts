/** A support backend for many shops. All that it remembers is in keelson's database. */
import { Halt, type Model, open, tool } from "keelson/promise"
import { z } from "zod"

export interface Services {
  readonly model: Model
  /** A SQLite file or a `postgres://` URL. */
  readonly database: string
  readonly payments: {
    refund(shop: string, order: string, cents: number, options: { idempotencyKey: string }): Promise<string>
  }
  readonly policyOf: (shop: string) => Promise<string>
  /** Where notices are posted. */
  readonly webhook: string
}

const Triage = z.object({ topic: z.enum(["refund", "delivery", "other"]), resolved: z.boolean() })
const cardNumber = /\b(?:\d[ -]?){15}\d\b/g
const day = 24 * 60 * 60 * 1000

const shopOf = (tenant: string | undefined): string => {
  if (tenant === undefined) throw new Halt("This conversation belongs to no shop.")
  return tenant
}

export const refundTool = (payments: Services["payments"]) =>
  tool({
    name: "refund",
    description: "Refunds an order.",
    input: z.object({ order: z.string(), cents: z.number().int().positive() }),
    approval: ({ cents }) => cents > 10_000,
    expiresAfter: "3 days",
    run: ({ order, cents }, { tenant, id }) => payments.refund(shopOf(tenant), order, cents, { idempotencyKey: id }),
  })

export const openDesk = async ({ model, database, payments, policyOf, webhook }: Services) => {
  const keelson = await open({
    model,
    database,
    tools: [refundTool(payments)],
    agents: [
      {
        name: "support",
        prompt: "Help with orders.",
        instructions: async ({ tenant }) => policyOf(shopOf(tenant)),
        // A customer's "cancel it" is about an order, and must not stop the run.
        delivery: "steer",
      },
    ],
    budget: () => ({ tokens: 2_000_000, cost: 20 }),
    hooks: {
      afterModel: ({ text }) => text.replace(cardNumber, "[card]"),
      onNotice: async (notice, { tenant, metadata }) => {
        const body = JSON.stringify({ ...notice, shop: tenant, customer: metadata.customer })
        const response = await fetch(webhook, { method: "POST", headers: { "content-type": "application/json" }, body })
        if (!response.ok) throw new Error(`The webhook answered ${response.status}.`)
      },
    },
  })

  const shop = (name: string) => {
    const own = keelson.tenant(name)
    const conversation = async (customer: string) => (await own.create({ key: customer, metadata: { customer } })).id
    return {
      /** Resolves once the message is stored. The webhook says when there is a reply. */
      send: async (customer: string, text: string) => own.promptAsync(await conversation(customer), text),
      /** Waits for the reply. */
      ask: async (customer: string, text: string) => own.prompt(await conversation(customer), text),
      history: async (customer: string) => (await own.messages(await conversation(customer))).messages,
      triage: async (customer: string) =>
        (await own.prompt(await conversation(customer), { text: "Classify this conversation.", output: Triage }))
          .output,
      followUp: async (customer: string, at = Date.now() + day) =>
        own.schedule(await conversation(customer), "Ask the customer whether all is well now.", { at }),
      approvals: async () => (await own.requests()).approvals,
      decide: own.decide,
      usage: own.usage,
      erase: own.erase,
    }
  }

  return { shop, close: keelson.close }
}
