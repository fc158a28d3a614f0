/** Shows a submitted prompt as a message until the server's own copy has come. */
import type * as P from "keelson/protocol"
import type { Submission } from "./state.js"
import type { Transcript } from "./transcript.js"

export interface Sent extends Submission {
  readonly optimistic: P.Message
}

/** What the prompt leaves out is guessed from the session, as the server will do. */
export const optimisticMessage = (
  sessionID: string,
  messageID: string,
  draft: P.Prompt,
  session: P.SessionInfo | undefined,
  created: number,
): P.Message => {
  const text: ReadonlyArray<P.PromptPart> = draft.text === undefined ? [] : [{ type: "text", text: draft.text }]
  const agent = draft.agent ?? session?.agent ?? ""
  const model = draft.model ?? { providerID: session?.model?.providerID ?? "", modelID: session?.model?.id ?? "" }
  return {
    info: { id: messageID, sessionID, role: "user", time: { created }, agent, model },
    parts: [...text, ...(draft.parts ?? [])].map((part, index) => {
      return { ...part, id: `${messageID}_${index}`, sessionID, messageID }
    }),
  }
}

const isAwaited = ({ base, seq, queue }: Transcript, { messageID, status }: Submission): boolean => {
  if (status.type === "refused" || (status.type === "pending" && status.waitsFor)) return false
  if (status.type === "accepted" && (status.outcome.seq <= base || status.outcome.seq < seq)) return false
  return !queue.inputs.some((input) => input.messageID === messageID)
}

export const withOptimistic = (transcript: Transcript, sent: ReadonlyArray<Sent>): ReadonlyArray<P.Message> => {
  let { messages } = transcript
  for (const { messageID, optimistic } of sent.filter((submission) => isAwaited(transcript, submission))) {
    const index = messages.findLastIndex(({ info }) => info.id === messageID)
    const real = messages[index]
    if (!real) messages = [...messages, optimistic]
    // A message's parts come after it, and the connection can break between the two.
    else if (real.parts.length === 0) messages = messages.with(index, { ...real, parts: optimistic.parts })
  }
  return messages
}
