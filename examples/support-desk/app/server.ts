/** Joins the desk to this process: its model, its database and its sign-in. */
import { anthropicMessages, chatCompletions } from "keelson/promise"
import { cookies } from "next/headers"
import { type Desk, openDesk } from "../desk.ts"
import { pretendPayments } from "../payments.ts"
import { scriptedModel } from "../scripted-model.ts"
import { personOf } from "../shops.ts"

const { ANTHROPIC_API_KEY, OPENAI_API_KEY, OPENAI_BASE_URL, MODEL, DATABASE_URL, NODE_ENV } = process.env

export const isScripted = !ANTHROPIC_API_KEY && !OPENAI_API_KEY

const model = () => {
  if (isScripted) return scriptedModel()
  return ANTHROPIC_API_KEY
    ? anthropicMessages({ modelID: MODEL || "claude-sonnet-5-5", apiKey: ANTHROPIC_API_KEY })
    : chatCompletions({ modelID: MODEL || "gpt-5.4", apiKey: OPENAI_API_KEY, baseURL: OPENAI_BASE_URL })
}

/** The demo believes a cookie that anyone can set. Put your own sign-in here. */
export const signedIn = async () => personOf((await cookies()).get("person")?.value)

// Next.js loads this module once for each bundle, and they must share one desk.
const shared: typeof globalThis & { supportDesk?: Promise<Desk> } = globalThis
// In development it is also loaded after each edit. `open` then closes the engine that had the same name.
if (NODE_ENV === "development") delete shared.supportDesk

export const desk = () =>
  (shared.supportDesk ??= openDesk({
    model: model(),
    database: DATABASE_URL || "desk.db",
    payments: pretendPayments("payments.jsonl"),
    identify: async (request) => personOf(/(?:^|; )person=(\w+)/.exec(request.headers.get("cookie") ?? "")?.[1]),
  }))

export const start = async () => {
  await desk()
  // Next.js would wait for every open page's stream to end, which it never does.
  const stop = async () => (await desk()).close().finally(() => process.exit())
  process.once("SIGINT", stop).once("SIGTERM", stop)
}
