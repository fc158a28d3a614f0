/** How events build and change one message. */
import type { AssistantInfo, Message, Part, PromptPart, ToolPart, ToolState } from "keelson/protocol"
import { noTokens } from "#internal/protocol"
import type { Input } from "../domain/events/inputs.js"
import type { EventOf, SessionEvent } from "../domain/events/session-event.js"
import type { ReplyPart } from "../domain/events/steps.js"
import { indexOfID } from "../domain/find-by-id.js"
import { isText } from "../domain/model.js"
import { finishedState } from "../machine/calls/view.js"

export interface StepMessage extends Message {
  readonly info: AssistantInfo
}

/** A picture that was read is shown as one that was pasted. */
const asRead = (part: PromptPart, { files }: Input) => {
  const file = part.type === "file" && files?.find(({ url }) => url === part.url)
  if (!file) return part
  return isText.test(file.mime) ? { ...part, content: file.content } : { ...part, mime: file.mime, url: file.content }
}

export const userMessage = (sessionID: string, input: Input, created: number): Message => {
  const { id, agent, model, intent, report, partIDs } = input
  return {
    info: {
      id,
      sessionID,
      role: "user",
      time: { created },
      agent,
      model,
      intent,
      report,
      ...(input.user !== undefined && { user: input.user }),
      ...(input.call && { byHost: true }),
      ...(input.scheduled && { scheduled: true }),
    },
    parts: input.parts.map((part, index) => ({
      ...asRead(part, input),
      id: partIDs[index] ?? id,
      sessionID,
      messageID: id,
      ...(input.scheduled && part.type === "text" && { synthetic: true }),
    })),
  }
}

export const compactionMessage = (sessionID: string, event: EventOf<"CompactionStarted">): Message => {
  const { id, partID, agent, model, reason, time } = event
  return {
    info: { id, sessionID, role: "user", time: { created: time }, agent, model },
    parts: [{ id: partID, sessionID, messageID: id, type: "compaction", auto: reason !== "request" }],
  }
}

export const stepMessage = (sessionID: string, directory: string, event: EventOf<"StepStarted">): StepMessage => ({
  info: {
    id: event.id,
    sessionID,
    role: "assistant",
    parentID: event.parentID,
    time: { created: event.time },
    agent: event.agent,
    mode: event.agent,
    providerID: event.model.providerID,
    modelID: event.model.modelID,
    path: { cwd: directory, root: directory },
    cost: 0,
    tokens: noTokens,
    ...(event.resumes && { resumes: event.resumes.id }),
    ...(event.shell && { shell: true }),
    ...(event.byHost && { byHost: true }),
    ...(event.kept ? { summary: true, kept: event.kept } : {}),
  },
  parts: [],
})

const replyPart = ({ id: messageID, sessionID }: AssistantInfo, part: ReplyPart): Part => {
  const { id, metadata } = part
  if (part.type !== "tool") {
    const { type, text, start, end } = part
    return { id, sessionID, messageID, type, text, time: { start, end }, metadata }
  }
  const { tool, callID, input } = part
  return {
    id,
    sessionID,
    messageID,
    type: "tool",
    tool,
    callID,
    state: { status: "pending", input, raw: "" },
    metadata,
  }
}

const changeTool = (message: StepMessage, id: string, change: (part: ToolPart) => ToolState): StepMessage => {
  const index = indexOfID(message.parts, id)
  const part = message.parts[index]
  if (part?.type !== "tool") return message
  return { info: message.info, parts: message.parts.with(index, { ...part, state: change(part) }) }
}

/** Whatever an event leaves unchanged keeps its identity, which is how subscribers are told only of changes. */
export const changeStep = (message: StepMessage, event: SessionEvent, at: number): StepMessage => {
  const { info, parts } = message
  const withParts = (more: ReadonlyArray<ReplyPart>) => [...parts, ...more.map((part) => replyPart(info, part))]
  switch (event._tag) {
    case "AttemptFailed":
      return event.model ? { info: { ...info, ...event.model }, parts } : message
    case "Progressed":
      return { info, parts: withParts(event.parts) }
    case "Replied": {
      const { finish, tokens, cost } = event
      return { info: { ...info, finish, tokens, cost }, parts: withParts(event.parts) }
    }
    case "OutputGiven":
      return { info: { ...info, structured: event.value }, parts }
    case "CallResolved": {
      const { input } = event
      return input ? changeTool(message, event.partID, ({ state }) => ({ ...state, input })) : message
    }
    case "ToolStarted":
      return changeTool(message, event.id, ({ state: { input } }) => ({
        status: "running",
        input: event.input ?? input,
        time: { start: at },
      }))
    case "ToolNoted":
      return changeTool(message, event.id, ({ state }) =>
        state.status === "running" ? { ...state, title: event.title ?? state.title, metadata: event.metadata } : state,
      )
    case "ToolFinished":
      return changeTool(message, event.id, (part) => finishedState(part, event.result, at))
    case "StepEnded": {
      const { created } = info.time
      return {
        info: { ...info, time: { created, completed: Math.max(at, created) }, error: event.error },
        parts: withParts(event.partial ?? []),
      }
    }
    default:
      return message
  }
}
