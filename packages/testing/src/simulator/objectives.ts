/**
 * Checks what the model is shown against what the simulated person meant, whatever the control layer made of it.
 * Prompts and todos carry marks, such as `[prompt 3]`, by which they are found in a request.
 */
import type { Commit, ModelMessage, ModelRequest } from "keelson/engine"
import { textOf as textOfStored } from "keelson/protocol"
import type { Check } from "./violation.js"

const textOf = (message: ModelMessage): string =>
  message.content.map((part) => (part.type === "text" ? part.text : "")).join("\n")

const promptMarks = (text: string): ReadonlyArray<string> => text.match(/\[(?:prompt|task|answer|reply) \d+\]/g) ?? []

export class Objectives {
  /** Each todo's mark and call's id, with the commit that introduced it. */
  private readonly introduced = new Map<string, number>()
  /** Each report's text, with the commit that began its task. The newest task counts, if two say the same. */
  private readonly reports = new Map<string, number>()
  /** For each redirect's mark, the commit that accepted it. */
  private readonly redirects = new Map<string, number>()
  private readonly delivered: Array<string> = []
  private readonly check: Check
  private readonly meantAsRedirect: ReadonlySet<string>

  constructor(check: Check, meantAsRedirect: ReadonlySet<string>) {
    this.check = check
    this.meantAsRedirect = meantAsRedirect
  }

  record({ sessionID, seq, events }: Commit): void {
    let closedTask = 0
    for (const event of events) {
      if (event._tag === "TodosWritten") for (const { content } of event.todos) this.introduced.set(content, seq)
      if (event._tag === "Replied") for (const { id } of event.parts) this.introduced.set(id, seq)
      if (event._tag === "CallAmended") closedTask = this.introduced.get(event.part.id) ?? 0
      if (event._tag === "Imported" || event._tag === "Appended") {
        const { info } = event.message
        if (info.role === "user" || info.author) this.delivered.push(...promptMarks(textOfStored(event.message)))
      }
      if (event._tag !== "InputDelivered" && (event._tag !== "InputAccepted" || event.outcome === "Queued")) continue
      const text = event.input.parts.map((part) => (part.type === "text" ? part.text : "")).join("\n")
      // The model must hear what became of the session's own calls, whatever the objective.
      if ((event.input.report?.sessionID ?? sessionID) !== sessionID)
        this.reports.set(text, Math.max(closedTask, this.reports.get(text) ?? 0))
      for (const mark of promptMarks(text)) {
        this.delivered.push(mark)
        if (this.meantAsRedirect.has(mark)) this.redirects.set(mark, seq)
      }
    }
  }

  /** A request is judged by the redirects that it holds, since one built a moment before a redirect is no fault. */
  inspect({ messages, tools }: ModelRequest): void {
    if (tools.length === 0) return
    const texts = messages.map((message) => (message.role === "user" ? textOf(message) : ""))
    const marks = texts.flatMap(promptMarks)
    const retiredBefore = Math.max(0, ...marks.map((mark) => this.redirects.get(mark) ?? 0))
    for (const text of texts) {
      const todos = (text.match(/\[todo \d+\]/g) ?? []).map((mark) => this.introduced.get(mark))
      const retired = [...todos, this.reports.get(text)].some((seq) => seq !== undefined && seq < retiredBefore)
      this.check(!retired, "nothing-retired", `after a redirect, the model was shown: ${text.slice(0, 200)}`)
    }
    const unanswered = texts.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1).flatMap(promptMarks)
    if (unanswered.length === 0) return
    const newest = this.delivered.findLast((mark) => marks.includes(mark))
    // A shell line and its output are the person's too, and keep their place.
    const last = texts.findLast((text) => !/^(!make test$|The user ran that line)/.test(text))
    this.check(newest && last?.includes(newest), "newest-last", `${newest} was not the last message`)
  }
}
