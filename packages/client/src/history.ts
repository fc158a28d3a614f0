/** Going back in a session: undo, redo, and sending a prompt again. */
import * as Effect from "effect/Effect"
import * as P from "keelson/protocol"
import { type ApiClient, call, type ClientError } from "./api.js"
import type { Overview } from "./overview.js"
import type { Submission } from "./state.js"

export interface Again {
  /** The prompt to go back to. By default it is the latest. */
  readonly messageID?: string | undefined
  /** In place of its text. Its files stay. */
  readonly text?: string | undefined
  /** By default it is the session's latest. */
  readonly model?: P.ModelRef | undefined
}

export interface History {
  /** Takes back a prompt, the latest by default, with all that followed it and its changes to files. Gives that prompt. */
  readonly undo: (sessionID: string, messageID?: string) => Effect.Effect<P.Prompt, ClientError>
  /** Brings back all that was undone since the last prompt. */
  readonly redo: (sessionID: string) => Effect.Effect<void, ClientError>
  /** Undoes a prompt and sends it again. If the sending is refused, the prompt stays among the submissions. */
  readonly regenerate: (sessionID: string, again?: Again) => Effect.Effect<Submission, ClientError>
  /** Carries on after a failure, and undoes nothing. */
  readonly retry: (sessionID: string, options?: Pick<Again, "model">) => Effect.Effect<Submission, ClientError>
}

type Submit = (sessionID: string, prompt: P.Prompt) => Effect.Effect<Submission>

const isPrompt = ({ info, parts }: P.Message): boolean =>
  info.role === "user" && !info.report && parts.every(({ type }) => type !== "compaction")

/** What the person gave. Whatever the server added to it, such as a mentioned file's content, it adds again. */
const promptOf = ({ info, parts }: P.Message): P.Prompt => ({
  text: parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n"),
  parts: parts.flatMap((part) =>
    part.type === "file" ? [{ type: part.type, mime: part.mime, url: part.url, filename: part.filename }] : [],
  ),
  agent: info.agent,
})

export const makeHistory = (api: ApiClient, overview: Overview, submit: Submit): History => {
  /** It reads from the newest message, since only a reply tells a shell line from a prompt that starts with `!`. */
  const find = Effect.fnUntraced(function* (sessionID: string, messageID: string | undefined) {
    const shellLines = new Set<string>()
    let before: string | undefined
    do {
      const page = yield* call(api.session.messages({ params: { sessionID }, query: { limit: 50, before } }))
      for (const message of page.body.toReversed()) {
        const { info } = message
        if (info.role === "assistant" && info.shell) shellLines.add(info.parentID)
        if (messageID === undefined ? !isPrompt(message) : info.id !== messageID) continue
        const given = promptOf(message)
        const prompt: P.Prompt = shellLines.has(info.id) ? { shell: given.text?.slice(1), agent: info.agent } : given
        return { id: info.id, prompt }
      }
      before = page.headers["x-next-cursor"]
    } while (before !== undefined)
    return yield* new P.NotFound({
      message: messageID ? "That prompt is no longer here." : "There is nothing to undo.",
    })
  })

  const revert = (sessionID: string, messageID: string) =>
    overview.learnFrom(call(api.rewind.revert({ params: { sessionID }, payload: { messageID } })))

  return {
    undo: Effect.fnUntraced(function* (sessionID: string, messageID?: string) {
      const { id, prompt } = yield* find(sessionID, messageID)
      yield* revert(sessionID, id)
      return prompt
    }),
    redo: Effect.fnUntraced(function* (sessionID: string) {
      const params = { sessionID }
      if (!(yield* call(api.session.get({ params }))).revert)
        return yield* new P.NotFound({ message: "There is nothing to redo." })
      yield* overview.learnFrom(call(api.rewind.unrevert({ params })))
    }),
    regenerate: Effect.fnUntraced(function* (sessionID: string, { messageID, text, model }: Again = {}) {
      const { id, prompt: first } = yield* find(sessionID, messageID)
      if (first.shell !== undefined)
        return yield* new P.InvalidInput({ message: "That was a shell line, which has no reply to regenerate." })
      const prompt = { ...first, text: text ?? first.text, model }
      if (!prompt.text?.trim() && !prompt.parts?.length)
        return yield* new P.InvalidInput({ message: "There is no prompt to send again." })
      yield* revert(sessionID, id)
      return yield* submit(sessionID, prompt)
    }),
    retry: (sessionID, { model } = {}) => submit(sessionID, { text: "Continue.", model }),
  }
}
