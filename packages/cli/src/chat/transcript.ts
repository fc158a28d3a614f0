/** Draws messages. The client keeps unchanged values identical, so only the part that streams is drawn again. */
import type { OpenSession, Submission } from "keelson/client"
import type { Judgement, Message, ModelRef, Part, Settlement, ToolPart } from "keelson/protocol"
import type { AcceptedTag, SavedError } from "#internal/protocol"
import { formatModelRef } from "#internal/protocol"
import { subjectOf } from "../terminal/call-subject.js"
import {
  bold,
  cyan,
  dateAndTime,
  dim,
  fit,
  green,
  type Lines,
  markdown,
  paragraph,
  plain,
  red,
  row,
  yellow,
} from "./style.js"

const outcomes: Record<AcceptedTag, string> = {
  Started: "started",
  Steered: "steered the run",
  Redirected: "redirected the run",
  Queued: "queued",
  Recorded: "recorded",
}

const settlements: Record<Settlement["_tag"], string> = {
  Answered: "answered",
  Failed: "failed",
  Superseded: "replaced by a later prompt",
  Aborted: "aborted",
  Withdrawn: "withdrawn",
}

const verdict = ({ result, intent }: Judgement): string =>
  result === "applied" ? `judged ${intent}` : `not judged (${result})`

const describeSubmission = ({ status }: Submission): string => {
  if (status.type === "pending") return "sending…"
  if (status.type === "refused") return `refused: ${status.problem.message}`
  const { outcome, judgement, settlement } = status
  return [outcomes[outcome._tag], judgement && verdict(judgement), settlement && settlements[settlement._tag]]
    .filter(Boolean)
    .join(" · ")
}

const toolMarks = { pending: dim("○"), running: yellow("●"), completed: green("✓"), error: red("✗") }
/** Their results show elsewhere, or only repeat a file. */
const quietTools = new Set(["todowrite", "read"])
const diffPaints = new Map([
  ["+", green],
  ["-", red],
])

const excerpt = (text: string, limit: number, width: number, paintOf = (_line: string) => dim): Lines => {
  const lines = text.trim() === "" ? [] : text.trimEnd().split("\n")
  const shown = lines
    .slice(0, limit)
    .flatMap((line) => paragraph(line.slice(0, width * 4), width, paintOf(line), "  ").slice(0, 1))
  return lines.length > limit ? [...shown, fit(dim(`  … ${lines.length - limit} more`), width)] : shown
}

const toolResult = ({ tool, state }: ToolPart, width: number): Lines => {
  if (state.status === "error") return paragraph(state.error, width, red, "  ").slice(0, 6)
  if (state.status === "pending" || quietTools.has(tool)) return []
  const { diff, output } = state.metadata ?? {}
  if (typeof diff === "string") {
    const hunks = diff.slice(Math.max(0, diff.search(/^@@/m)))
    return excerpt(hunks, 20, width, (line) => diffPaints.get(line.charAt(0)) ?? dim)
  }
  if (state.status === "completed") return excerpt(state.output, 4, width)
  return typeof output === "string" ? excerpt(output.trimEnd().split("\n").slice(-4).join("\n"), 4, width) : []
}

const toolLines = (part: ToolPart, width: number): Lines => {
  const subject = subjectOf(part.state)
  const { state } = part
  const hasFailed = state.status === "completed" && "exit" in state.metadata && state.metadata.exit !== 0
  const heading = `${toolMarks[hasFailed ? "error" : state.status]} ${row(part.tool, width, bold)} ${row(subject, width)}`
  return [fit(heading, width), ...toolResult(part, width)]
}

const partLines = (part: Part, { info }: Message, width: number): Lines => {
  switch (part.type) {
    case "text":
      if (part.text.trim() === "") return []
      // What stays is a list of files, whose names Markdown would change.
      if (info.role === "assistant" && info.stays) return paragraph(part.text, width, yellow)
      if (info.role === "assistant") return markdown(part.text, width)
      return part.synthetic ? excerpt(part.text, 4, width) : paragraph(part.text, width, bold, cyan("› "))
    case "reasoning":
      return part.text.trim() === "" ? [] : paragraph(part.text.trim(), width, dim, dim("∴ "))
    case "tool":
      return toolLines(part, width)
    case "file":
      return [row(`[${part.filename ?? part.mime}]`, width, dim)]
    case "compaction":
      return [row("A summary of the conversation so far was asked for.", width, dim)]
  }
}

const errorLines = ({ data }: SavedError, model: ModelRef, width: number): Lines => {
  if (data.tag === "Aborted") return [row("■ Aborted", width, dim)]
  if (data.tag === "Superseded") return [row("■ Stopped for a later prompt", width, dim)]
  const resets = data.resetAt === undefined ? undefined : `resets ${dateAndTime(data.resetAt)}`
  const details = [formatModelRef(model), resets, data.status, data.code, data.requestID, "/retry carries on"]
    .filter((detail) => detail !== undefined)
    .join(" · ")
  return [
    ...paragraph(`${data.tag}: ${data.message}`, width, red, red("✗ ")),
    ...paragraph(details, width, dim, "  "),
    ...(data.advice === undefined ? [] : paragraph(data.advice, width, plain, "  ")),
  ]
}

const drawn = new WeakMap<object, { readonly width: number; readonly lines: Lines }>()

const cached = (key: object, width: number, draw: () => Lines): Lines => {
  const known = drawn.get(key)
  if (known?.width === width) return known.lines
  const lines = draw()
  drawn.set(key, { width, lines })
  return lines
}

const messageLines = (message: Message, width: number): Lines => {
  const blocks = message.parts.map((part) => cached(part, width, () => partLines(part, message, width)))
  if (message.info.role === "assistant" && message.info.stays)
    blocks.unshift([row("What stays after going back:", width, (text) => bold(yellow(text)))])
  if (message.info.role === "assistant" && message.info.resumes)
    blocks.unshift([row("The approved call runs:", width, dim)])
  if (message.info.role === "assistant" && message.info.error)
    blocks.push(errorLines(message.info.error, message.info, width))
  return blocks.flatMap((lines) => (lines.length === 0 ? [] : ["", ...lines]))
}

export const transcript = (view: OpenSession, submissions: ReadonlyArray<Submission>, width: number): Lines => {
  const sent = new Map(submissions.map((submission) => [submission.messageID, submission]))
  const queued = new Set(view.queue.inputs.map(({ messageID }) => messageID))
  const lines = view.messages.flatMap((message) => {
    if (queued.has(message.info.id)) return []
    const body = cached(message, width, () => messageLines(message, width))
    const submission = sent.get(message.info.id)
    return submission ? [...body, ...paragraph(describeSubmission(submission), width, dim, "  ")] : body
  })
  return view.hasEarlier ? [row("/earlier loads earlier messages", width, dim), ...lines] : lines
}
