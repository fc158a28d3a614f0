/** Turns the call of a custom command into the prompts that carry it out. */
import { createHash } from "node:crypto"
import { existsSync } from "node:fs"
import { isAbsolute, resolve, sep } from "node:path"
import { pathToFileURL } from "node:url"
import * as Effect from "effect/Effect"
import { InvalidInput, type PromptPart } from "keelson/protocol"
import { delegationText, parseModelRef } from "#internal/protocol"
import type { CommandCall } from "keelson/protocol/api"
import { type Command, folderNote } from "../config/commands.js"
import type { Config } from "../config/config.js"
import { expandHome } from "../config/discover.js"
import type { Env } from "../config/document.js"
import { fill } from "../templates/template.js"

const refuse = (message: string) => new InvalidInput({ message })

/** A command hides a skill of the same name. */
export const commandsForPeople = ({ commands }: Config): ReadonlyMap<string, Command> =>
  new Map(commands.filter(({ forPeople }) => forPeople).map((command) => [command.name, command]))

const withLines = /^(.+?)[:#]L?(\d+)(?:-L?(\d+))?$/
/** In a script without spaces, the sentence goes on right after the name. */
const wordsAfter = /(?<=\.\w+(?:[:#]L?\d+(?:-L?\d+)?)?)[^\p{ASCII}][^/]*$/u

/** A mention that names no file, such as `@types/node`, is only text. One that can only be a path is said to be missing. */
const attachmentOf = (mention: string, directory: string | undefined, env: Env): ReadonlyArray<PromptPart> => {
  const bare = mention.replace(wordsAfter, "")
  const [, name = bare, first, last = first] = withLines.exec(bare) ?? []
  const lines = first === undefined ? "" : `?start=${first}&end=${last}`
  // A file's own name may look like a range.
  for (const [filename, query] of [
    [mention, ""],
    [name, lines],
  ] as const) {
    const given = expandHome(filename, env)
    if (directory === undefined && !isAbsolute(given)) continue
    const path = resolve(directory ?? "/", given)
    if (existsSync(path)) return [{ type: "file", mime: "text/plain", url: pathToFileURL(path).href + query, filename }]
  }
  const isPath = /^(\.\.?|~)\//.test(name) || (lines !== "" && name.includes("."))
  return isPath ? [{ type: "text", text: `@${mention} is not attached: there is no such file.` }] : []
}

/** A call that is sent again must not run its shell lines again, so their ids follow from its own. */
const lineID = (messageID: string, index: number): string =>
  `${messageID.slice(0, 16)}${createHash("sha256").update(`${index} ${messageID}`).digest("hex").slice(0, 14)}`

export const makeExpand = (config: Config, env: Env) => {
  const commands = commandsForPeople(config)
  return Effect.fnUntraced(function* (call: CommandCall, directory: string | undefined) {
    const command = commands.get(call.command)
    if (!command) return yield* refuse(`command: there is no command ${JSON.stringify(call.command.slice(0, 200))}.`)
    const { messageID } = call
    const { text, shell, mentions } = fill(command.template, call.arguments ?? "", {
      skill: command.source === "skill",
      mayCountFromZero: command.source === "skill" || command.file.split(sep).includes(".claude"),
    })
    const named = config.agents.find(({ name }) => name === command.agent)
    const subtask = command.subtask ?? named?.mode === "subagent"
    const modelName = command.model ?? call.model
    const given = modelName === undefined ? undefined : parseModelRef(modelName)
    if (modelName !== undefined && !given) return yield* refuse('model: expected "provider/model".')
    if (command.agent !== undefined && !named)
      return yield* refuse(`${command.file} names the agent "${command.agent}", and there is none.`)
    if (shell.length > 0 && !["auto", "queue"].includes(call.delivery ?? "auto"))
      return yield* refuse(`delivery: /${command.name} runs shell lines first, so it can only be queued.`)
    if (shell.length > 0 && subtask)
      return yield* refuse(`${command.file}: a subtask would not see what its shell lines print. Ask it to run them.`)

    const own = subtask ? undefined : named
    const choices = { agent: own?.name ?? call.agent, model: command.model ? given : (own?.model ?? given) }
    const task = { type: "subtask", agent: command.agent ?? "general", description: command.name } as const
    const whole = command.source === "skill" ? `${text}\n\n${folderNote(command)}` : text
    const parts: ReadonlyArray<PromptPart> = [
      ...(subtask
        ? [
            { type: "text", text: `/${command.name} ${call.arguments ?? ""}`.trim() } as const,
            delegationText({ ...task, prompt: whole }),
          ]
        : [{ type: "text", text: whole } as const]),
      ...mentions.flatMap((mention) => attachmentOf(mention, directory, env)),
      ...(call.parts ?? []),
    ]
    return {
      before: shell.map((line, index) => ({
        ...choices,
        shell: line,
        messageID: messageID && lineID(messageID, index),
      })),
      prompt: { ...choices, parts, messageID, delivery: shell.length > 0 ? ("queue" as const) : call.delivery },
    }
  })
}
