/** The commands that start with a slash. */
import { homedir } from "node:os"
import * as Effect from "effect/Effect"
import { draftFor, mentionOf, type Submission, type Typed, waitingRequests } from "keelson/client"
import { type Delivery, formatModelRef, parseModelRef, type SessionInfo } from "keelson/protocol"
import { attachFile } from "../attachments.js"
import { plainJson, plainText } from "../terminal/plain-text.js"
import type { Conversation } from "./conversation.js"
import { queuedText } from "./panels.js"
import { unquoted } from "./pasting.js"
import type { Choice } from "./picker.js"
import { dateAndTime } from "./style.js"

/** What a command may do to the screen. */
export interface Controls {
  readonly conversation: Conversation
  pick(title: string, choices: ReadonlyArray<Choice>): void
  restoreDraft(text: string): void
  /** Shows text above the draft, until the next thing is sent. */
  tell(text: string): void
  quit(): void
}

interface SlashCommand {
  readonly name: string
  readonly description: string | undefined
  readonly run: (controls: Controls, argument: string, delivery: Delivery | undefined) => unknown
}

const storedID = ({ conversation }: Controls): string => {
  if (conversation.sessionID === undefined) throw new Error("This session has no messages yet.")
  return conversation.sessionID
}

const pickSession = (controls: Controls): void => {
  const { conversation } = controls
  const { client } = conversation
  const { sessions = [], statuses, hasMoreSessions } = client.getSnapshot()
  const waiting = new Set(waitingRequests(client.getSnapshot()).map(({ rootID }) => rootID))
  const choice = ({ id, title, time }: SessionInfo): Choice => {
    const state = waiting.has(id) ? "needs you" : statuses.get(id)?.type
    return { label: title, description: state ?? dateAndTime(time.updated), choose: () => conversation.switchTo(id) }
  }
  const more = {
    label: "Load older sessions…",
    choose: () => client.loadMoreSessions().then(() => pickSession(controls)),
  }
  const roots = sessions.filter(({ parentID }) => parentID === undefined)
  controls.pick("Sessions", [...roots.map(choice), ...(hasMoreSessions ? [more] : [])])
}

const chooseAgent = (controls: Controls, wanted: string): void => {
  const { conversation } = controls
  const choices = conversation.catalog.agents.map(({ name, description }) => ({
    label: name,
    description,
    choose: () => void (conversation.agent = name),
  }))
  if (wanted === "") return controls.pick("Agents", choices)
  const named = choices.find(({ label }) => label === wanted)
  if (named === undefined) throw new Error(`There is no agent named ${wanted}. /agent lists them.`)
  named.choose()
}

const chooseModel = (controls: Controls, wanted: string): void => {
  const { conversation } = controls
  const choices = conversation.catalog.models.map((model) => ({
    label: formatModelRef(model),
    choose: () => (conversation.model = model),
  }))
  if (wanted === "") return controls.pick("Models", choices)
  // A provider may serve models that it does not list, so the server has the last word.
  const model = parseModelRef(wanted)
  if (model === undefined) throw new Error("/model takes PROVIDER/MODEL, such as openai/gpt-5.")
  conversation.model = model
}

const pickQueued = (controls: Controls): void => {
  const { client, view } = controls.conversation
  const inputs = view?.type === "ready" ? [...view.queue.inputs, ...view.scheduled] : []
  if (inputs.length === 0) throw new Error("Nothing is queued.")
  const sessionID = storedID(controls)
  const choices = inputs.map((input) => ({
    label: queuedText(input),
    choose: () =>
      client
        .withdraw(sessionID, input.messageID)
        .then(() => controls.restoreDraft(draftFor({ text: plainText(queuedText(input)) }))),
  }))
  controls.pick("Take a prompt back into the draft", choices)
}

const listDecisions = async (controls: Controls): Promise<void> => {
  const timeline = await controls.conversation.client.timeline(storedID(controls))
  const calls = new Map(timeline.flatMap((entry) => (entry._tag === "Deferred" ? [[entry.call.id, entry.call]] : [])))
  const choices = timeline.flatMap((entry) => {
    const call = entry._tag === "Resolved" && calls.get(entry.requestID)
    if (!call || call.kind !== "approval") return []
    const { outcome, by, reason, input = call.input } = entry
    const description = [reason, plainJson(input)].filter(Boolean).join(" · ")
    return [{ label: `${call.tool} ${outcome}${by ? ` by ${by}` : ""}`, description, choose: () => {} }]
  })
  if (choices.length === 0) throw new Error("Nothing has been decided in this session.")
  controls.pick("Decisions, the latest first", choices.toReversed())
}

/** Mentioned files are found again in the text, so only what was attached is kept apart. */
const undo = async (controls: Controls): Promise<void> => {
  const { conversation } = controls
  const { text = "", shell, parts = [] } = await conversation.client.undo(storedID(controls))
  controls.restoreDraft(draftFor({ text: plainText(text), shell: shell && plainText(shell) }))
  for (const part of parts) {
    if (part.type === "file" && !text.includes(mentionOf(part.filename ?? ""))) conversation.attached.push(part)
  }
}

const sendAgain =
  (method: "regenerate" | "retry") =>
  async (controls: Controls): Promise<void> => {
    const { client, model } = controls.conversation
    const sessionID = storedID(controls)
    const { messageID, draft, status }: Submission = await client[method](sessionID, { model })
    if (status.type !== "refused") return
    client.dismiss(sessionID, messageID)
    controls.restoreDraft(draftFor({ text: plainText(draft.text ?? "") }))
    throw new Error(`Not sent: ${status.problem.message}`)
  }

const attach = async ({ conversation }: Controls, path: string): Promise<void> => {
  if (path === "") throw new Error("/attach takes the path of a picture, a PDF or a text file.")
  conversation.attached.push(await Effect.runPromise(attachFile(unquoted(path).replace(/^~(?=\/)/, homedir()))))
}

const keys = `Enter sends · Tab queues · Shift-Enter starts a line · Esc aborts · Ctrl-V pastes a picture
@path attaches a file of the project · !command runs it in the shell`

const help = (controls: Controls): void => {
  const lines = commandsOf(controls.conversation).map(
    ({ name, description = "" }) => `/${name.padEnd(11)} ${description}`,
  )
  controls.tell([keys, ...lines].join("\n"))
}

const commands: ReadonlyArray<SlashCommand> = [
  { name: "help", description: "Show the keys and the commands", run: help },
  { name: "new", description: "Start a new session", run: (c) => c.conversation.switchTo(undefined) },
  { name: "sessions", description: "Open another session", run: pickSession },
  { name: "agent", description: "Choose the agent", run: chooseAgent },
  { name: "model", description: "Choose the model", run: chooseModel },
  {
    name: "queue",
    description: "Queue the text that follows, or take a queued or scheduled prompt back",
    run: (c, text) => (text === "" ? pickQueued(c) : c.conversation.send(text, "queue")),
  },
  {
    name: "release",
    description: "Let a held queue go on",
    run: (c) => c.conversation.client.releaseQueue(storedID(c)),
  },
  { name: "attach", description: "Attach a file of this machine to the next prompt", run: attach },
  { name: "undo", description: "Take the last prompt back into the draft, and restore the files", run: undo },
  { name: "redo", description: "Bring back what was undone", run: (c) => c.conversation.client.redo(storedID(c)) },
  { name: "regenerate", description: "Undo the last prompt and send it again", run: sendAgain("regenerate") },
  { name: "retry", description: "Carry on after a failure", run: sendAgain("retry") },
  { name: "decisions", description: "Show who approved or refused what", run: listDecisions },
  { name: "earlier", description: "Load earlier messages", run: (c) => c.conversation.client.loadEarlier(storedID(c)) },
  {
    name: "compact",
    description: "Summarise the conversation",
    run: (c) => c.conversation.client.compact(storedID(c)),
  },
  { name: "quit", description: "Leave the chat", run: (c) => c.quit() },
]

/** The chat's own come first, and win over a project's of the same name. */
export const commandsOf = ({ projectCommands }: Conversation): ReadonlyArray<SlashCommand> => [
  ...commands,
  ...projectCommands
    .filter(({ name }) => !commands.some((own) => own.name === name))
    .map(({ name, description }): SlashCommand => {
      return { name, description, run: (c, args, delivery) => c.conversation.runCommand(name, args, delivery) }
    }),
]

/** Does what a draft asks for. What it rejects with is shown to the person. */
export const carryOut = async (controls: Controls, typed: Typed, delivery: Delivery | undefined): Promise<unknown> => {
  const { conversation } = controls
  switch (typed.type) {
    case "prompt":
      return conversation.send(typed.text, delivery)
    case "shell":
      return conversation.shell(typed.line)
    case "command":
      return commandsOf(conversation)
        .find(({ name }) => name === typed.name)
        ?.run(controls, typed.args, delivery)
    case "unknown":
      throw new Error(`There is no command /${typed.name}. Type / to list them.`)
  }
}
