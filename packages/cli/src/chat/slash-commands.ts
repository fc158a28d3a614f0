/** The commands that start with a slash, and their completion. */
import type { AutocompleteProvider } from "@earendil-works/pi-tui"
import { waitingRequests } from "keelson/client"
import { formatModelRef, parseModelRef, type SessionInfo } from "keelson/protocol"
import { plainJson, plainText } from "../terminal/plain-text.js"
import type { Conversation } from "./conversation.js"
import { dateAndTime, queuedText } from "./panels.js"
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
      client.withdraw(sessionID, input.messageID).then(() => controls.restoreDraft(plainText(queuedText(input)))),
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

const commands: ReadonlyArray<SlashCommand> = [
  { name: "new", description: "Start a new session", run: (c) => c.conversation.switchTo(undefined) },
  { name: "sessions", description: "Open another session", run: pickSession },
  { name: "agent", description: "Choose the agent", run: chooseAgent },
  { name: "model", description: "Choose the model", run: chooseModel },
  {
    name: "queue",
    description: "Queue the text that follows, or take a queued or scheduled prompt back",
    run: (c, text) => (text === "" ? pickQueued(c) : c.conversation.send(text, "queue")),
  },
  { name: "decisions", description: "Show who approved or refused what", run: listDecisions },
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
