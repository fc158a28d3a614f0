/** Accepting prompts, and waiting for what becomes of them. */
import * as Effect from "effect/Effect"
import { constVoid } from "effect/Function"
import * as P from "keelson/protocol"
import { sameJson } from "../domain/json.js"
import { sameModel } from "../domain/model.js"
import { isUnsettled } from "../domain/state.js"
import { accept } from "../machine/accept.js"
import { latestModel } from "../machine/choices.js"
import { DecisionEnv } from "../machine/env.js"
import { screened } from "../machine/screen.js"
import { Journal } from "../ports/journal.js"
import { Recoverer } from "../recovery/recoverer.js"
import { SessionStore } from "../store/session-store.js"
import type { Session } from "../store/session.js"
import { Subagents } from "../subagents/subagents.js"
import { readAcceptance, readSettlement, settlementIn } from "../transcript/inputs.js"
import { userMessage } from "../transcript/messages.js"
import { readMessage } from "../transcript/pages.js"
import { readHead, sessionNotFound } from "../transcript/scan.js"
import type { PromptResult, SessionsService } from "./sessions.js"
import { checkModel, decoder, findAgent, partsOf } from "./validate.js"

const decodePrompt = decoder(P.Prompt)

export const makePrompting = Effect.gen(function* () {
  const env = yield* DecisionEnv
  const journal = yield* Journal
  const store = yield* SessionStore
  const { commitAsOwner } = yield* Recoverer
  const { stopChildren, dismissRequestsBelow } = yield* Subagents

  const findDuplicate = Effect.fnUntraced(function* (
    session: Session,
    messageID: string,
    { agent, model, system, tools, noReply = false }: P.Prompt,
    parts: ReadonlyArray<P.PromptPart>,
  ) {
    const reused = (how: string) =>
      new P.MessageIDReused({ message: `messageID: ${messageID} was already used ${how}.` })
    const first = yield* readAcceptance(journal, messageID)
    if (!first) return session.transcript.find(messageID) ? yield* reused("for another message") : undefined
    if (first.sessionID !== session.id) return yield* reused("in another session")
    const { input, outcome } = first
    const sameTarget =
      (agent ?? input.agent) === input.agent && (input.external || sameModel(model ?? input.model, input.model))
    const sameContent = sameJson(screened({ parts, system, tools }, env), {
      parts: input.parts,
      system: input.system,
      tools: input.tools,
    })
    if (!sameTarget || noReply !== (outcome._tag === "Recorded") || !sameContent) {
      return yield* reused("with other content")
    }
    return { ...outcome, _tag: "Duplicate", first: outcome } satisfies P.Outcome
  })

  const admit = Effect.fnUntraced(function* (session: Session, prompt: P.Prompt, parts: ReadonlyArray<P.PromptPart>) {
    const { messageID, system, tools, noReply = false } = prompt
    const duplicate = messageID && (yield* findDuplicate(session, messageID, prompt, parts))
    // Sending a prompt again is the natural thing to do after a crash, so it recovers the run as a new one would.
    if (duplicate)
      return yield* Effect.as(
        Effect.catchTag(commitAsOwner(session, constVoid), "OwnedElsewhere", () => Effect.void),
        duplicate,
      )
    const { info } = session.state
    const agent = yield* findAgent(env, prompt.agent ?? info.agent)
    const model =
      agent.backend?.model ??
      (yield* checkModel(env, prompt.model ?? latestModel(info) ?? agent.model ?? env.models.default))
    if (agent.backend && Object.values(tools ?? {}).includes(false))
      return yield* new P.InvalidInput({
        message: `tools: the agent ${agent.name} brings its own, so none can be withheld.`,
      })
    const id = messageID ?? env.nextID("msg")
    const delivery = prompt.delivery ?? agent.delivery
    const inherits = delivery === "queue" ? { agent: !prompt.agent, model: !prompt.model } : undefined
    const submission = { id, parts, agent: agent.name, model, delivery, system, tools, inherits }
    return yield* Effect.fromResult(yield* commitAsOwner(session, (draft) => accept(draft, submission, noReply)))
  })

  const promptAsync = Effect.fnUntraced(function* (sessionID: string, given: P.Prompt) {
    const prompt = yield* decodePrompt(given)
    const parts = yield* partsOf(env, prompt)
    const [outcome, state] = yield* store.transact(
      sessionID,
      (session) => Effect.map(admit(session, prompt, parts), (admitted) => [admitted, session.state] as const),
      "optimistic",
    )
    const personSpoke = (outcome._tag === "Started" || outcome._tag === "Steered") && outcome.rule !== "synthetic"
    if (outcome._tag === "Redirected") yield* stopChildren(sessionID)
    else if (personSpoke && state.delegations.length > 0) yield* dismissRequestsBelow(state)
    return outcome
  })

  const acceptanceOf = Effect.fnUntraced(function* (sessionID: string, messageID: string) {
    yield* readHead(journal, sessionID)
    const accepted = yield* readAcceptance(journal, messageID)
    if (accepted?.sessionID === sessionID) return accepted
    return yield* new P.NotFound({ message: `Session ${sessionID} has no input ${messageID.slice(0, 200)}.` })
  })

  const input = Effect.fnUntraced(function* (sessionID: string, messageID: string) {
    const { outcome } = yield* acceptanceOf(sessionID, messageID)
    if (outcome._tag === "Recorded") return { outcome }
    return { outcome, settlement: yield* readSettlement(journal, sessionID, messageID, outcome.seq) }
  })

  const awaitSettlement = Effect.fnUntraced(function* (session: Session, messageID: string) {
    const heard = yield* session.watch((state, commit) =>
      isUnsettled(state, messageID) ? undefined : { settlement: settlementIn(commit, messageID) },
    )
    const settlement = heard.settlement ?? (yield* input(session.id, messageID)).settlement
    return (
      settlement ?? (yield* new P.NotFound({ message: `Input ${messageID} asked for no reply, so it never settles.` }))
    )
  })

  const messageFor = Effect.fnUntraced(function* (session: Session, id: string, settlement?: P.Settlement) {
    const { transcript, state } = session
    if (settlement && "replyID" in settlement) {
      const reply = transcript.find(settlement.replyID) ?? (yield* readMessage(journal, state.info, settlement.replyID))
      if (reply) return reply
    }
    const cut = transcript.entries.findLast(
      ({ message: { info } }) => info.role === "assistant" && info.parentID === id,
    )
    const known = cut?.message ?? transcript.find(id)
    if (known) return known
    const accepted = yield* acceptanceOf(session.id, id)
    return userMessage(session.id, accepted.input, accepted.time)
  })

  const turnOf = Effect.fnUntraced(function* (session: Session, outcome: P.Outcome) {
    const { _tag, messageID } = outcome._tag === "Duplicate" ? outcome.first : outcome
    const settlement = _tag === "Recorded" ? undefined : yield* awaitSettlement(session, messageID)
    return { outcome, settlement, message: yield* messageFor(session, messageID, settlement) } satisfies PromptResult
  })

  return {
    promptAsync,
    input,
    settled: (sessionID, messageID) =>
      store.hold(sessionID, (session) =>
        // Recovery cannot see a session whose head is damaged, so a wait on one would never end.
        readHead(journal, sessionID).pipe(
          Effect.andThen(store.read(sessionID)),
          Effect.andThen(awaitSettlement(session, messageID)),
        ),
      ),
    prompt: (sessionID, prompt) =>
      store.hold(sessionID, (session) =>
        promptAsync(sessionID, prompt).pipe(
          Effect.flatMap((outcome) => turnOf(session, outcome)),
          // An accepted input vanishes only with its session.
          Effect.catchTag("NotFound", () => sessionNotFound(sessionID)),
        ),
      ),
  } satisfies Partial<SessionsService>
})
