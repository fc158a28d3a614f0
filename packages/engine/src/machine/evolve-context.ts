/** How an event changes the measure of what the model is shown. */
import type { Message, Tokens } from "keelson/protocol"
import type { Input, SessionEvent } from "./events.js"
import type { ContextUse, SessionState } from "./state.js"

/** On the high side for English and code. A provider's own count replaces the estimates at the next reply. */
const tokensIn = (text: string): number => Math.ceil(text.length / 3)
const tokensInFile = 1500

const promptTokens = ({ input, cache }: Tokens): number => input + cache.read + cache.write

const withInput = (context: ContextUse, { id, parts, synthetic }: Input, instructs: boolean): ContextUse => ({
  tokens: parts.reduce(
    (sum, part) => sum + (part.type === "text" ? tokensIn(part.text) : tokensInFile),
    context.tokens,
  ),
  messages: context.messages + 1,
  ...(instructs && !synthetic ? { instruction: id } : { instruction: context.instruction, floor: context.floor }),
})

const withImported = (context: ContextUse, { info, parts }: Message): ContextUse => {
  const size = tokensIn(JSON.stringify(parts.filter(({ type }) => type !== "file")))
  if (info.role === "assistant" && info.summary && !info.error) {
    return { ...context, tokens: size, messages: info.kept?.length ?? 0 }
  }
  const instructs = info.role === "user" && parts.some((part) => part.type === "text" && !part.synthetic)
  const instruction = instructs ? info.id : context.instruction
  return { tokens: context.tokens + size, messages: context.messages + 1, instruction }
}

export const evolveContext = ({ context, run }: SessionState, event: SessionEvent): ContextUse => {
  switch (event._tag) {
    case "InputAccepted":
      return event.outcome === "Queued" ? context : withInput(context, event.input, event.outcome !== "Recorded")
    case "InputDelivered":
      return withInput(context, event.input, true)
    case "Imported":
      return withImported(context, event.message)
    case "Replied": {
      const said = tokensIn(
        event.parts.map((part) => (part.type === "tool" ? JSON.stringify(part.input) : part.text)).join(""),
      )
      const kept = run?.step?.kept
      if (kept) {
        const arrivedSince = run.inputs.filter(({ id }) => !kept.includes(id)).length
        return {
          instruction: context.instruction,
          tokens: said,
          messages: kept.length + arrivedSince,
          floor: "unknown",
        }
      }
      const shown = promptTokens(event.tokens) || context.tokens
      const floor = context.floor === "unknown" ? shown : context.floor
      return { ...context, tokens: shown + (event.tokens.output || said), messages: context.messages + 1, floor }
    }
    case "ToolFinished": {
      const { result } = event
      return {
        ...context,
        tokens: context.tokens + tokensIn(result._tag === "Completed" ? result.output : result.error),
      }
    }
    default:
      return context
  }
}
