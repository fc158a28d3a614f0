/**
 * Asks for a permission, an approval or an answer. A request can arrive in mid-sentence, so no letter answers it and nothing starts
 * out selected: keys go on to the draft until the person presses Down, which counts only once they could have seen it.
 */
import { Input, matchesKey } from "@earendil-works/pi-tui"
import type { Client, WaitingRequest } from "keelson/client"
import type { DeferredCall, PermissionRequest, QuestionRequest } from "keelson/protocol"
import { plainJson, visibleText } from "../terminal/plain-text.js"
import { bold, cyan, dim, type Lines, paragraph, plain, row, yellow } from "./style.js"

const noticeMs = 400

type Option = { readonly label: string } & (
  | { readonly choose: () => void }
  | { readonly write: (text: string) => void }
)

interface Page {
  readonly title: string
  readonly body: string
  readonly options: ReadonlyArray<Option>
}

type Reply = (sent: Promise<unknown>) => void

const permissionPage = (client: Client, request: PermissionRequest, reply: Reply): Page => {
  const { id, permission, patterns, always, metadata } = request
  const { command, cwd, access, diff, input } = metadata
  // The patterns are only the pieces of a command that need asking, and a person approves the whole.
  const facts = new Set([
    ...(typeof command === "string" ? [command] : []),
    ...(typeof cwd === "string" ? [`in ${cwd}`] : []),
    ...patterns,
    ...(typeof access === "string" ? [`to ${access} ${[metadata.filepath ?? metadata.paths].flat().join(", ")}`] : []),
    ...(typeof diff === "string" ? [diff.slice(Math.max(0, diff.search(/^@@/m))).trimEnd()] : []),
    ...(input ? [plainJson(input)] : []),
  ])
  const forGood = {
    label: `Always allow ${visibleText(always.join(", "))}, in this session and its subagents`,
    choose: () => reply(client.replyPermission(id, "always")),
  }
  return {
    title: `Permission needed: ${permission}`,
    body: visibleText([...facts].join("\n")),
    options: [
      { label: "Allow once", choose: () => reply(client.replyPermission(id, "once")) },
      ...(always.length === 0 ? [] : [forGood]),
      { label: "Reject", choose: () => reply(client.replyPermission(id, "reject")) },
      {
        label: "Reject, and say what to do instead…",
        write: (text) => reply(client.replyPermission(id, "reject", text)),
      },
    ],
  }
}

const approvalPage = (client: Client, { id, tool, input }: DeferredCall, reply: Reply): Page => {
  const decide = (approved: boolean, reason?: string) =>
    reply(client.decide(id, { approved, by: "keelson chat", reason }))
  return {
    title: `Approval needed: ${tool}`,
    body: plainJson(input, 2),
    options: [
      { label: "Approve", choose: () => decide(true) },
      { label: "Refuse", choose: () => decide(false) },
      { label: "Refuse, and say why…", write: (reason) => decide(false, reason) },
    ],
  }
}

/** Gives the page of whichever question is next. */
const questionPages = (client: Client, { id, questions }: QuestionRequest, reply: Reply): (() => Page) => {
  const answers: Array<ReadonlyArray<string>> = []
  const ticked = new Set<string>()
  const answer = (labels: ReadonlyArray<string>) => {
    ticked.clear()
    if (answers.length + 1 < questions.length) answers.push(labels)
    else reply(client.replyQuestion(id, [...answers, labels]))
  }
  return () => {
    const { header = "", question = "", options = [], multiple } = questions[answers.length] ?? {}
    const offered = options.map(({ label, description }): Option => {
      const text = description === "" ? label : `${label}: ${description}`
      if (!multiple) return { label: text, choose: () => answer([label]) }
      return {
        label: `[${ticked.has(label) ? "x" : " "}] ${text}`,
        choose: () => ticked.delete(label) || ticked.add(label),
      }
    })
    return {
      title: `Question${questions.length > 1 ? ` ${answers.length + 1} of ${questions.length}` : ""}: ${header}`,
      body: question,
      options: [
        ...offered,
        ...(multiple ? [{ label: "Done", choose: () => answer([...ticked]) }] : []),
        { label: "Write an answer…", write: (text) => answer([...ticked, text]) },
        { label: "Decline", choose: () => reply(client.rejectQuestion(id)) },
      ],
    }
  }
}

export class RequestDialog {
  readonly id: string
  readonly #page: () => Page
  readonly #isSubagent: boolean
  #shownAt = Infinity
  #selected: number | undefined
  #writing: Input | undefined

  constructor(client: Client, request: WaitingRequest, reply: Reply) {
    this.id = request.id
    this.#isSubagent = request.sessionID !== request.rootID
    if ("questions" in request) this.#page = questionPages(client, request, reply)
    else if ("kind" in request) this.#page = () => approvalPage(client, request, reply)
    else this.#page = () => permissionPage(client, request, reply)
  }

  /** Says whether the key was meant for the dialog. */
  take(key: string): boolean {
    if (this.#writing) {
      if (matchesKey(key, "escape") || matchesKey(key, "ctrl+c")) this.#writing = undefined
      else this.#writing.handleInput(key)
      return true
    }
    const { options } = this.#page()
    const selected = this.#selected
    if (matchesKey(key, "down") && Date.now() - this.#shownAt >= noticeMs) {
      this.#selected = ((selected ?? -1) + 1) % options.length
    } else if (selected !== undefined && matchesKey(key, "up")) {
      this.#selected = (selected + options.length - 1) % options.length
    } else if (selected !== undefined && matchesKey(key, "enter")) {
      this.#choose(options[selected])
    } else {
      this.#selected = undefined
      return false
    }
    return true
  }

  render(width: number): Lines {
    this.#shownAt = Math.min(this.#shownAt, Date.now())
    const { title, body, options } = this.#page()
    const hint = this.#writing ? "Enter sends · Esc goes back" : "↓ selects · Enter confirms · Esc aborts the run"
    return [
      row(this.#isSubagent ? `${title} (from a subagent)` : title, width, (text) => bold(yellow(text))),
      ...paragraph(body, width, plain, "  "),
      "",
      ...options.flatMap(({ label }, index) =>
        index === this.#selected ? paragraph(label, width, cyan, cyan("→ ")) : paragraph(label, width, plain, "  "),
      ),
      ...(this.#writing?.render(width) ?? []),
      row(hint, width, dim),
    ]
  }

  #choose(option: Option | undefined): void {
    if (option === undefined) return
    if ("choose" in option) return this.#turning(option.choose)
    this.#writing = new Input()
    this.#writing.onSubmit = (text) => {
      if (text.trim() === "") return
      this.#writing = undefined
      this.#turning(() => option.write(text.trim()))
    }
  }

  /** The next question starts with nothing selected, so that a doubled Enter does not answer it. */
  #turning(action: () => void): void {
    const { title } = this.#page()
    action()
    if (this.#page().title !== title) this.#selected = undefined
  }
}
