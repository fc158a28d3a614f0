/** Turns a checked prompt into an input for one session, unless that session has had it before. */
import * as Effect from "effect/Effect"
import * as P from "keelson/protocol"
import { Input } from "../domain/events/inputs.js"
import { sameJson } from "../domain/json.js"
import { sameModel } from "../domain/model.js"
import { isGuest } from "../domain/names.js"
import { DecisionEnv, type Env } from "../machine/env.js"
import type { Submission } from "../machine/inputs/accept.js"
import { modelKeptFor } from "../machine/inputs/choices.js"
import { screened } from "../machine/screen.js"
import { Journal } from "../ports/journal.js"
import type { Session } from "../store/session.js"
import { type Acceptance, readAcceptance } from "../transcript/inputs.js"
import { makeReadFiles } from "./attaching.js"
import { makeResolveCall } from "./check-call.js"
import type { Checked } from "./check-prompt.js"
import { userNeedsTenant } from "./sharing.js"
import { checkModel, findAgent } from "./validate.js"
import { type Agent, ownedBy, unresolvedAgent } from "../domain/agent.js"

const reused = (messageID: string, how: string) =>
  new P.MessageIDReused({ message: `messageID: ${messageID} was already used ${how}.` })

/** While the host's `agents` function fails, a prompt is accepted unchecked, and its run reports the failure. */
const standIn = (name = unresolvedAgent): Agent => ({
  name,
  model: ownedBy(name, { providerID: "unknown", modelID: "unknown" }),
})

export const makeAdmitting = Effect.gen(function* () {
  const env = yield* DecisionEnv
  const journal = yield* Journal
  const readFiles = yield* makeReadFiles
  const resolveCall = yield* makeResolveCall

  const duplicateOf = Effect.fnUntraced(function* (
    first: Acceptance,
    { agent, model, system, tools, noReply = false, parts, format, at, recurs, shell, call, user }: Checked,
  ) {
    const { input, outcome } = first
    const sameTarget =
      (agent ?? input.agent) === input.agent && (input.external || sameModel(model ?? input.model, input.model))
    const sameContent = sameJson(screened(Input, { parts, system, tools, format, at: recurs ?? at }, env), {
      format: input.format,
      at: first.recurs ?? first.at,
      parts: input.parts,
      system: input.system,
      tools: input.tools,
    })
    const sameCall = call?.tool === input.call?.tool && sameJson([call?.input], [input.call?.input])
    if (
      !sameTarget ||
      !sameCall ||
      user !== input.user ||
      shell !== input.shell ||
      noReply !== (outcome._tag === "Recorded") ||
      !sameContent
    ) {
      return yield* reused(input.id, "with other content")
    }
    return { ...outcome, _tag: "Duplicate", first: outcome } satisfies P.Outcome
  })

  const findDuplicate = Effect.fnUntraced(function* (session: Session, messageID: string, prompt: Checked) {
    const first = yield* readAcceptance(journal, session.state.info, messageID)
    // The ids in the owner's other sessions are nothing to a guest.
    if (!first || (first.sessionID !== session.id && isGuest(session.state.info, prompt.user)))
      return session.transcript.find(messageID) ? yield* reused(messageID, "for another message") : undefined
    if (first.sessionID !== session.id) return yield* reused(messageID, "in another session")
    return yield* duplicateOf(first, prompt)
  })

  const submissionOf = Effect.fnUntraced(function* (info: P.SessionInfo, prompt: Checked, roster: Env | undefined) {
    const { messageID, system, tools, parts, format, at, shell, user } = prompt
    if (user !== undefined && info.tenant === undefined) return yield* userNeedsTenant()
    const agent = roster ? yield* findAgent(roster, prompt.agent ?? info.agent) : standIn(prompt.agent ?? info.agent)
    const wanted = prompt.model ?? modelKeptFor(roster ?? env, info, agent) ?? agent.model ?? env.models.default
    const model = agent.backend?.model ?? (roster ? yield* checkModel(roster, wanted) : wanted)
    if (agent.backend && Object.values(tools ?? {}).includes(false))
      return yield* new P.InvalidInput({
        message: `tools: the agent ${agent.name} brings its own, so none can be withheld.`,
      })
    if (agent.backend && format)
      return yield* new P.InvalidInput({ message: `format: the agent ${agent.name} answers only in text.` })
    if (shell !== undefined && info.tenant !== undefined)
      return yield* new P.InvalidInput({ message: "shell: a tenant's session cannot run a shell line." })
    const files = parts.some(({ type }) => type === "file") ? yield* readFiles(info, parts) : undefined
    const id = messageID ?? env.nextID("msg")
    const delivery = at === undefined ? (prompt.delivery ?? agent.delivery) : "queue"
    const inherits = delivery === "queue" ? { agent: !prompt.agent, model: !prompt.model } : undefined
    return {
      id,
      parts,
      files,
      shell,
      user,
      agent: agent.name,
      model,
      delivery,
      system,
      tools,
      format,
      inherits,
    } satisfies Submission
  })

  return { duplicateOf, findDuplicate, submissionOf, resolveCall }
})
