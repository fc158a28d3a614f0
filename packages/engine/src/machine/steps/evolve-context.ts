/** How an event changes the measure of what the model is shown. */
import type { Message, Part, Tokens } from "keelson/protocol"
import type { Input } from "../../domain/events/inputs.js"
import type { SessionEvent } from "../../domain/events/session-event.js"
import { isText } from "../../domain/model.js"
import type { ContextUse, SessionState } from "../../domain/state.js"
import { tokensIn, tokensInFile } from "../../domain/usage.js"

const promptTokens = ({ input, cache }: Tokens): number => input + cache.read + cache.write

const attachedTokens = (files: Input["files"] = []): number =>
  files.reduce((sum, { mime, content }) => sum + (isText.test(mime) ? tokensIn(content) : 0), 0)

const withInput = (context: ContextUse, { id, parts, files, synthetic }: Input, instructs: boolean): ContextUse => ({
  tokens: parts.reduce(
    (sum, part) => sum + (part.type === "text" ? tokensIn(part.text) : tokensInFile),
    context.tokens + attachedTokens(files),
  ),
  messages: context.messages + 1,
  unseen: context.unseen,
  reply: context.reply,
  instruction: instructs && !synthetic ? id : context.instruction,
  question: instructs && !synthetic ? context.reply : context.question,
  floor: instructs && !synthetic ? undefined : context.floor,
})

/** The replies that are still shown when only some messages stay. */
const repliesAmong = ({ unseen, question, reply }: ContextUse, stays: (id: string) => boolean) => ({
  unseen: unseen && stays(unseen.id) ? unseen : undefined,
  question: question && stays(question.id) ? question : undefined,
  reply: reply && stays(reply.id) ? reply : undefined,
})

/** Signed reasoning counts for nothing, since a reply that outlasts a summary is shown without it. */
const keptTokens = (part: Part): number => {
  if (part.type === "tool") return tokensIn(JSON.stringify(part.state))
  return part.type === "text" || (part.type === "reasoning" && !part.metadata) ? tokensIn(part.text) : 0
}

const withImported = (context: ContextUse, { info, parts }: Message): ContextUse => {
  const size = tokensIn(JSON.stringify(parts.filter((part) => part.type !== "file" || part.content)))
  if (info.role === "assistant" && info.summary && !info.error) {
    const { kept = [] } = info
    return { ...context, ...repliesAmong(context, (id) => kept.includes(id)), tokens: size, messages: kept.length }
  }
  const instructs =
    info.role === "user" && (info.scheduled || parts.some((part) => part.type === "text" && !part.synthetic))
  const instruction = instructs ? info.id : context.instruction
  const question = instructs ? context.reply : context.question
  const speaks =
    info.role === "assistant" &&
    !info.error &&
    parts.some((part) => part.type === "text" && !part.synthetic && part.text.trim() !== "")
  const reply = speaks ? { id: info.id, tokens: parts.reduce((sum, part) => sum + keptTokens(part), 0) } : context.reply
  return { tokens: context.tokens + size, messages: context.messages + 1, instruction, question, reply }
}

export const evolveContext = ({ context, run }: SessionState, event: SessionEvent): ContextUse => {
  switch (event._tag) {
    case "InputAccepted": {
      if (event.outcome === "Queued") return context
      const next = withInput(context, event.input, event.outcome !== "Recorded")
      return event.outcome === "Redirected" ? { ...next, unseen: undefined } : next
    }
    case "CompactionStarted":
      return event.withResults ? { ...context, ...repliesAmong(context, (id) => id !== context.unseen?.id) } : context
    case "RunEnded":
      return context.unseen ? { ...context, unseen: undefined } : context
    case "InputDelivered":
      return withInput(context, event.input, true)
    case "Rewound":
      return event.context
    case "Imported":
    case "Appended":
    case "Kept":
      return withImported(context, event.message)
    case "Replied": {
      const said = tokensIn(
        event.parts.map((part) => (part.type === "tool" ? JSON.stringify(part.input) : part.text)).join(""),
      )
      const kept = run?.step?.kept
      if (kept) {
        const arrivedSince = run.inputs.filter(({ id }) => !kept.includes(id)).length
        const replies = repliesAmong(context, (id) => kept.includes(id))
        const sizes = new Map(Object.values(replies).map((reply) => [reply?.id, reply?.tokens ?? 0]))
        return {
          instruction: context.instruction,
          ...replies,
          tokens: [...sizes.values()].reduce((sum, size) => sum + size, said),
          messages: kept.length + arrivedSince,
          floor: "unknown",
        }
      }
      const shown = promptTokens(event.tokens) || context.tokens
      const floor = context.floor === "unknown" ? shown : context.floor
      const calls = run?.step && !run.step.external && event.parts.some(({ type }) => type === "tool")
      const unseen = calls ? { id: run.step.id, tokens: said } : undefined
      const tokens = shown + (event.tokens.output || said)
      const speaks = event.parts.some((part) => part.type === "text" && part.text.trim() !== "")
      const signed = tokensIn(
        event.parts.map((part) => (part.type === "reasoning" && part.metadata ? part.text : "")).join(""),
      )
      const reply = speaks && run?.step ? { id: run.step.id, tokens: said - signed } : context.reply
      return { ...context, tokens, messages: context.messages + 1, floor, unseen, reply }
    }
    case "ToolFinished": {
      const { result } = event
      const size =
        result._tag === "Completed"
          ? tokensIn(result.output) + tokensInFile * (result.attachments?.length ?? 0)
          : tokensIn(result.error)
      const unseen = context.unseen && { id: context.unseen.id, tokens: context.unseen.tokens + size }
      const grown = (reply: ContextUse["reply"]) =>
        reply && reply.id === run?.step?.id ? { id: reply.id, tokens: reply.tokens + size } : reply
      const [question, reply] = [grown(context.question), grown(context.reply)]
      return { ...context, tokens: context.tokens + size, unseen, question, reply }
    }
    default:
      return context
  }
}
