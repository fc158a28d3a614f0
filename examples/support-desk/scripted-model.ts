/** A stand-in for a real model, which answers by keywords. Delete it once you have a key. */
import { APICallError, type LanguageModel, simulateReadableStream } from "ai"
import { aiSdkModel } from "keelson/promise"
import type { Orders, Refund } from "./desk.ts"
import { orders } from "./shops.ts"

type Prompt = Parameters<Extract<LanguageModel, { specificationVersion: "v4" }>["doStream"]>[0]["prompt"]
type Reply = string | { readonly toolName: string; readonly input: object }

const endings: Partial<Record<Refund["stage"], string>> = {
  paid: "Your refund is on its way. It should reach your card within five working days.",
  kept: "No problem, I have left the order as it is.",
  declined: "I am sorry, the manager could not approve this refund.",
  expired: "Nobody answered in time, so nothing was refunded. Ask me again whenever you like.",
  "already refunded": "That order has already been refunded, so there is nothing more to pay back.",
}

const careGuide =
  "Here is how to make your things last. Unpack them on the day they arrive, and keep the box for a month. " +
  "Clean them with lukewarm water and a soft cloth, and let them dry away from radiators and direct sun. " +
  "Look them over at the start of each season, because small damage is easy to mend. If anything seems wrong, tell us."

const wordsOf = (message: Prompt[number] | undefined): string => {
  if (message === undefined) return ""
  if (message.role === "system") return message.content
  return message.content
    .map((part) => {
      if (part.type === "tool-result") return part.output.type === "text" ? part.output.value : ""
      return part.type === "text" ? part.text : ""
    })
    .join("\n")
}

const replyTo = (prompt: Prompt): Reply => {
  const words = wordsOf(prompt.at(-1))
  const ending = Object.entries(endings).find(([stage]) => words.includes(`"stage":"${stage}"`))
  if (ending) return ending[1]
  const last = prompt.at(-1)
  if (last?.role === "tool") {
    // A refund that has no ending may have been paid all the same.
    if (last.content.some((part) => "toolName" in part && part.toolName === "refund"))
      return { toolName: "orders", input: {} }
    const found: Orders = words.startsWith("[") ? JSON.parse(words) : []
    const items = found.map(({ item, refund }) => item.toLowerCase() + (refund ? " (refunded)" : ""))
    if (items.length === 0) return "I am sorry, I could not find your orders."
    return `I found your orders for the ${items.join(" and the ")}. How can I help with them?`
  }
  const mentions = (word: string) => new RegExp(`\\b${word}\\b`, "i").test(words)
  const named = orders.find(({ id, item }) => [id, ...item.split(" ")].some(mentions))
  if (/policy/i.test(words)) return /^Policy: (.*)/m.exec(wordsOf(prompt[0]))?.[1] ?? "We have no policy on that."
  if (named && /refund|return|money back/i.test(words)) return { toolName: "refund", input: { order: named.id } }
  if (named || /order|refund|return/i.test(words)) return { toolName: "orders", input: {} }
  if (mentions("care")) return careGuide
  if (mentions("outage")) return "Sorry about the wait. I am back, and ready to help."
  if (/thank/i.test(words)) return "You are welcome!"
  return "I can look up your orders, explain our policy or arrange a refund. What would you like?"
}

export const scriptedModel = (wordDelay = 60) => {
  // An outage fails once, so that trying again succeeds.
  const failed = new Set<string>()
  const doStream = async ({ prompt }: { prompt: Prompt }) => {
    const asked = JSON.stringify(prompt)
    if (/\boutage\b/i.test(wordsOf(prompt.at(-1))) && !failed.delete(asked)) {
      failed.add(asked)
      throw new APICallError({ message: "A scripted outage.", statusCode: 401, url: "", requestBodyValues: {} })
    }
    // A manager's reply can be the last thing in the prompt, and needs no answer.
    const reply = replyTo(prompt.filter((message) => !wordsOf(message).includes("Your human colleague")))
    const content =
      typeof reply === "string"
        ? [
            { type: "text-start", id: "text" },
            ...reply.split(/(?<= )/).map((delta) => ({ type: "text-delta", id: "text", delta })),
            { type: "text-end", id: "text" },
          ]
        : [{ ...reply, type: "tool-call", toolCallId: crypto.randomUUID(), input: JSON.stringify(reply.input) }]
    const finish = {
      type: "finish",
      finishReason: { unified: typeof reply === "string" ? "stop" : "tool-calls" },
      usage: { inputTokens: { total: Math.ceil(asked.length / 4) }, outputTokens: { total: content.length } },
    }
    return { stream: simulateReadableStream({ chunks: [...content, finish], chunkDelayInMs: wordDelay }) }
  }
  const model = { specificationVersion: "v4", provider: "demo", modelId: "scripted", supportedUrls: {}, doStream }
  return aiSdkModel(model, { prices: { input: 0, output: 0 } })
}
