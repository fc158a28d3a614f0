/** A model call as a script sees it, the same in process and in every protocol. */

export interface ScriptedMessage {
  readonly role: "user" | "assistant" | "tool"
  readonly text: string
  /** The tools that an assistant's message called. */
  readonly calls?: ReadonlyArray<{ readonly id: string; readonly name: string }>
  /** The call that a tool's message answers. */
  readonly callID?: string
}

export interface ScriptedRequest {
  readonly model: string
  readonly system: string
  readonly messages: ReadonlyArray<ScriptedMessage>
  /** The last message's text: what the user said, or what a tool gave. */
  readonly last: string
  /** The names of the tools on offer. */
  readonly tools: ReadonlyArray<string>
}

/** Providers demand one result for each call, before the conversation goes on. */
export const unpairedCall = (messages: ReadonlyArray<ScriptedMessage>): string | undefined => {
  const waiting = new Map<string, string>()
  const unanswered = () => [...waiting].map(([id, name]) => `the call ${id} of ${name} has no result`)[0]
  let answering = false
  for (const { role, calls = [], callID = "" } of messages) {
    if (role === "tool" && !waiting.delete(callID)) return `the result for ${callID} answers no waiting call`
    if (waiting.size > 0 && (role === "user" || (role === "assistant" && answering))) return unanswered()
    answering = role === "tool"
    for (const { id, name } of calls) {
      if (waiting.has(id)) return `two calls share the id ${id}`
      waiting.set(id, name)
    }
  }
  return unanswered()
}
