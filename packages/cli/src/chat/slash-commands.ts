/** The commands that start with a slash, and their completion. */
import type { AutocompleteProvider } from "@earendil-works/pi-tui"
import { formatModelRef, parseModelRef, type SessionInfo } from "keelson/protocol"
import { plainText } from "../terminal/plain-text.js"
import type { Conversation } from "./conversation.js"
import { queuedText } from "./panels.js"
import type { Choice } from "./picker.js"

/** What a command may do to the screen. */
export interface Controls {
  readonly conversation: Conversation
  pick(title: string, choices: ReadonlyArray<Choice>): void
  restoreDraft(text: string): void
  quit(): void
}

interface SlashCommand {
  readonly name: string
  readonly description: string
  /** What it throws is shown to the person. */
  readonly run: (controls: Controls, argument: string) => unknown
}

const storedID = ({ conversation }: Controls): string => {
  if (conversation.sessionID === undefined) throw new Error("This session has no messages yet.")
  return conversation.sessionID
}

const pickSession = (controls: Controls): void => {
  const { conversation } = controls
  const { client } = conversation
  const { sessions = [], statuses, permissions, questions, hasMoreSessions } = client.getSnapshot()
  const waiting = new Set([...permissions, ...questions].map(({ rootID }) => rootID))
  const choice = ({ id, title, time }: SessionInfo): Choice => {
    const state = waiting.has(id) ? "needs you" : statuses.get(id)?.type
    const date = new Date(time.updated).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })
    return { label: title, description: state ?? date, choose: () => conversation.switchTo(id) }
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
  if (view?.type !== "ready" || view.queue.inputs.length === 0) throw new Error("Nothing is queued.")
  const sessionID = storedID(controls)
  const choices = view.queue.inputs.map((input) => ({
    label: queuedText(input),
    choose: () =>
      client.withdraw(sessionID, input.messageID).then(() => controls.restoreDraft(plainText(queuedText(input)))),
  }))
  controls.pick("Take a prompt back into the draft", choices)
}

const commands: ReadonlyArray<SlashCommand> = [
  { name: "new", description: "Start a new session", run: (c) => c.conversation.switchTo(undefined) },
  { name: "sessions", description: "Open another session", run: pickSession },
  { name: "agent", description: "Choose the agent", run: chooseAgent },
  { name: "model", description: "Choose the model", run: chooseModel },
  {
    name: "queue",
    description: "Queue the text that follows, or take a queued prompt back",
    run: (c, text) => (text === "" ? pickQueued(c) : c.conversation.send(text, "queue")),
  },
  { name: "earlier", description: "Load earlier messages", run: (c) => c.conversation.client.loadEarlier(storedID(c)) },
  {
    name: "compact",
    description: "Summarise the conversation",
    run: (c) => c.conversation.client.compact(storedID(c)),
  },
  { name: "quit", description: "Leave the chat", run: (c) => c.quit() },
]

/** Gives nothing for a prompt, which may well start with a path. A lone unknown word is taken for a slip. */
export const commandIn = (text: string): ((controls: Controls) => unknown) | undefined => {
  const [, name, argument = ""] = /^\/([a-z]+)(?:\s+([^]*))?$/.exec(text) ?? []
  const command = commands.find((known) => known.name === name)
  if (command !== undefined) return (controls) => command.run(controls, argument)
  if (name === undefined || argument !== "") return undefined
  return () => Promise.reject(new Error(`There is no command /${name}. Type / to list them.`))
}

export const completion: AutocompleteProvider = {
  getSuggestions: async (lines) => {
    const prefix = lines.join("\n")
    const items = commands
      .filter(({ name }) => prefix !== "" && `/${name}`.startsWith(prefix))
      .map(({ name, description }) => ({ value: name, label: `/${name}`, description }))
    return items.length === 0 ? null : { items, prefix }
  },
  applyCompletion: (lines, cursorLine, cursorCol, { label }) =>
    // Typing can outrun the list, and then what was typed stands.
    label.startsWith(lines.join("\n"))
      ? { lines: [`${label} `], cursorLine: 0, cursorCol: label.length + 1 }
      : { lines, cursorLine, cursorCol },
}
