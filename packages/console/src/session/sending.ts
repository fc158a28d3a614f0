/** Does what a draft asks for: sends a prompt, or runs a `!command` or a `/command`. */
import { type Choices, type ProjectCommand, readTyped, type Submission } from "keelson/client"
import { go, home, isAtHome, linkTo } from "../route.js"
import { client } from "../store.js"
import { redo, undo } from "../transcript/going-back.js"
import { attempt, toast } from "../widgets/toasts.js"
import { type Draft, draftOf, removeFromDraft, restoreDraft } from "./draft.js"

export type Command = Pick<ProjectCommand, "name" | "description"> & Partial<Pick<ProjectCommand, "hints">>

interface Context {
  /** Absent on the start page. */
  readonly id: string | undefined
  readonly directory: string | undefined
  /** Absent until they have loaded. */
  readonly custom: ReadonlyArray<Command> | undefined
  readonly choices: Choices
  readonly showHelp: () => void
}

/** It takes as long as the model does, so nothing waits for it. */
export const compact = (id: string): void =>
  attempt(client.compact(id).then((made) => made || toast({ tone: "warn", title: "Nothing was compacted" })))

const inSession =
  (run: (id: string) => unknown) =>
  ({ id }: Context) => {
    if (id === undefined) throw new Error("That command needs a session. Send a prompt first.")
    return run(id)
  }

const builtIn: ReadonlyArray<Command & { readonly run: (context: Context) => unknown }> = [
  { name: "help", description: "Lists commands and keys.", run: ({ showHelp }) => showHelp() },
  {
    name: "undo",
    description: "Takes back the last prompt, and its changes to files.",
    run: inSession((sessionID) => undo({ sessionID })),
  },
  { name: "redo", description: "Brings back what was undone.", run: inSession(redo) },
  { name: "compact", description: "Summarizes the conversation, to free its context.", run: inSession(compact) },
  { name: "new", description: "Starts a new session.", run: () => go(home) },
]

/** A project's own command outranks a built-in one of its name. */
export const allCommands = (custom: ReadonlyArray<Command> = []): ReadonlyArray<Command> => [
  ...builtIn.filter(({ name }) => custom.every((other) => other.name !== name)),
  ...custom,
]

/** Whatever was typed meanwhile follows the person to the new session. */
const enter = (id: string): void => {
  const rest = draftOf("")
  removeFromDraft("", rest)
  restoreDraft(id, { text: rest.text, parts: rest.files })
  go(linkTo(id))
}

const longestStartMillis = 3000

/**
 * Opens the session that a prompt starts, unless the person has gone elsewhere. It waits a moment for that, so that
 * their next prompt does not start another.
 */
export const follow = async (started: Promise<Submission>): Promise<void> => {
  const entered = started.then(({ sessionID }) => sessionID !== "" && isAtHome() && enter(sessionID))
  if (client.getSnapshot().connection.type === "reconnecting") return
  await Promise.race([entered, new Promise((resolve) => setTimeout(resolve, longestStartMillis))])
}

/** The draft leaves the composer only once it is in other hands. A session is made by its first prompt. */
const handOver = async (from: string | undefined, draft: Draft, send: (id: string) => Promise<unknown>) => {
  const id = from ?? (await client.create()).id
  try {
    await send(id)
  } catch (error) {
    if (from === undefined) attempt(client.remove(id))
    throw error
  }
  removeFromDraft(from ?? "", draft)
  if (from === undefined) enter(id)
}

/** Commands do not wait in line with prompts, so one could overtake them. */
const checkNoneUnsent = (id: string): void => {
  if (
    client
      .getSnapshot()
      .submissions.get(id)
      ?.some(({ status }) => status.type === "pending")
  )
    throw new Error("An earlier prompt has not reached the server yet. Send this once it has.")
}

export const sendDraft = async (draft: Draft, context: Context): Promise<void> => {
  const { id, directory, choices } = context
  const custom = context.custom ?? (/^\s*\//.test(draft.text) ? await client.commands() : [])
  const names = allCommands(custom).map(({ name }) => name)
  const typed = readTyped(draft.text, names)
  const words = { ...draft, files: [] }
  const partsFor = async (text: string) => {
    if (client.getSnapshot().connection.type === "live")
      return [...draft.files, ...(await client.mentioned(text, directory))]
    if (/(?:^|\s)@\S/.test(text))
      toast({ tone: "warn", title: "Without the server, @ files are only named. The agent can still read them." })
    return draft.files
  }
  switch (typed.type) {
    case "unknown":
      throw new Error(`There is no command /${typed.name}. See /help, or start with \\/ to send it as a prompt.`)
    case "shell":
      return handOver(id, words, (session) => {
        checkNoneUnsent(session)
        return client.shell(session, typed.line, choices)
      })
    case "prompt": {
      const prompt = { ...choices, text: typed.text.trim() ? typed.text : undefined, parts: await partsFor(typed.text) }
      removeFromDraft(id ?? "", draft)
      return id === undefined ? follow(client.start(prompt)) : void client.submit(id, prompt)
    }
    case "command": {
      const own = custom.some(({ name }) => name === typed.name)
        ? undefined
        : builtIn.find(({ name }) => name === typed.name)
      if (!own)
        return handOver(id, draft, async (session) => {
          checkNoneUnsent(session)
          return client.runCommand(session, typed.name, typed.args, { ...choices, parts: await partsFor(typed.args) })
        })
      if (typed.args !== "") throw new Error(`/${own.name} takes nothing after its name.`)
      removeFromDraft(id ?? "", words)
      await own.run(context)
    }
  }
}
