/** How an event changes a session's record. */
import * as Struct from "effect/Struct"
import { leavesFailure } from "../inputs/evolve.js"
import { SessionInfo, Tokens } from "keelson/protocol"
import type { Commit } from "../../domain/commit.js"
import { SessionEvent } from "../../domain/events/session-event.js"

const addTokens = (a: Tokens, b: Tokens): Tokens => ({
  input: a.input + b.input,
  output: a.output + b.output,
  reasoning: a.reasoning + b.reasoning,
  cache: { read: a.cache.read + b.cache.read, write: a.cache.write + b.cache.write },
})

const infoChanges = (info: SessionInfo, event: SessionEvent, at: number): Partial<SessionInfo> | undefined => {
  switch (event._tag) {
    case "Created": {
      const {
        directory,
        parentID,
        agent,
        permission,
        tenant,
        user,
        sharedWith,
        key,
        metadata,
        title = info.title,
      } = event
      const model = event.model && { providerID: event.model.providerID, id: event.model.modelID }
      return {
        title,
        directory,
        parentID,
        agent,
        model,
        permission,
        tenant,
        ...(user !== undefined && { user }),
        ...(sharedWith && { sharedWith }),
        key,
        metadata,
        time: { created: at, updated: at },
      }
    }
    case "Appended":
    case "TurnRetried":
    case "Copied":
    case "Rewound":
      return {}
    case "Updated":
      if (event.sharedWith) return { sharedWith: event.sharedWith }
      return { title: event.title ?? info.title, permission: event.permission ?? info.permission }
    case "InputAccepted":
    case "InputDelivered": {
      const { agent, model, report, external } = event.input
      if (report || (event._tag === "InputAccepted" && event.outcome === "Queued")) return {}
      return external ? { agent } : { agent, model: { providerID: model.providerID, id: model.modelID } }
    }
    case "Imported": {
      const spent = event.message.info
      return spent.role === "user" ? {} : { cost: info.cost + spent.cost, tokens: addTokens(info.tokens, spent.tokens) }
    }
    case "AttemptFailed":
    case "Judged":
    case "Spent":
    case "StepEnded":
      return event.spent && { cost: info.cost + event.spent.cost, tokens: addTokens(info.tokens, event.spent.tokens) }
    case "Replied":
      return { cost: info.cost + event.cost, tokens: addTokens(info.tokens, event.tokens) }
    default:
      return undefined
  }
}

export const evolveInfo = (
  info: SessionInfo,
  event: SessionEvent,
  { seq, at }: Pick<Commit, "seq" | "at">,
): SessionInfo => {
  // Its `seq` and time stay, so that the record still agrees with a head that an older format stored.
  if (event._tag === "RunEnded" && event.ending._tag === "Failed") return { ...info, failed: { at } }
  const changes = infoChanges(info, event, at)
  if (!changes) return info
  const kept = info.failed && leavesFailure(event) ? Struct.omit(info, ["failed"]) : info
  return Object.assign({ ...kept, time: { created: info.time.created, updated: at }, seq }, changes)
}
