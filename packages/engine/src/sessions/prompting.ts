/** Accepting prompts, and waiting for what becomes of them. */
import * as Effect from "effect/Effect"
import { constVoid } from "effect/Function"
import * as P from "keelson/protocol"
import { checkerOf } from "../domain/any-schema.js"
import { isWithin, Sender } from "../domain/scope.js"
import { isUnsettled, waitsOf } from "../domain/state.js"
import { ownChecks } from "../execution/output.js"
import { Draft } from "../machine/draft.js"
import { DecisionEnv, type Env } from "../machine/env.js"
import { accept, schedule } from "../machine/inputs/accept.js"
import { Journal } from "../ports/journal.js"
import { RunSpans } from "../ports/run-spans.js"
import { Recoverer, waitsBelow } from "../recovery/recoverer.js"
import { SessionStore } from "../store/session-store.js"
import type { Session } from "../store/session.js"
import { Subagents } from "../subagents/subagents.js"
import { readAcceptance, readSettlement, settlementIn } from "../transcript/inputs.js"
import { userMessage } from "../transcript/messages.js"
import { readMessage } from "../transcript/pages.js"
import { readHead, sessionNotFound } from "../transcript/scan.js"
import { Transcript } from "../transcript/transcript.js"
import { makeAdmitting } from "./admitting.js"
import { checkCall } from "./check-call.js"
import { type Checked, checkPrompt, checkSchedule } from "./check-prompt.js"
import { makeFollowing } from "./following.js"
import type { PromptResult, ScheduleOptions, SessionsService, TypedPrompt } from "./sessions.js"
import { Rosters } from "../execution/rosters.js"
import * as Result from "effect/Result"
import { agentsUnknown } from "./validate.js"

/** The answer may have been checked by another process, or have followed a later prompt's schema, so it is read again. */
const withOutput = <Output>(
  result: PromptResult,
  check: (value: unknown) => Effect.Effect<Output, string>,
): Effect.Effect<PromptResult<Output>> => {
  const { settlement, message } = result
  if (settlement?._tag !== "Answered" || message.info.role !== "assistant") return Effect.succeed(result)
  return Effect.match(check(message.info.structured), {
    onSuccess: (output) => ({ ...result, output }),
    onFailure: (why): PromptResult<Output> => {
      const failure = {
        _tag: "InvalidOutput",
        stage: "run",
        message: `The model's answer does not fit its schema: ${why}`,
      } as const
      return { ...result, settlement: { _tag: "Failed", failure, replyID: settlement.replyID } }
    },
  })
}

export const makePrompting = Effect.gen(function* () {
  const env = yield* DecisionEnv
  const rosters = yield* Rosters
  const journal = yield* Journal
  const { origin } = yield* RunSpans
  const store = yield* SessionStore
  const { commitAsOwner } = yield* Recoverer
  const { stopChildren, dismissRequestsBelow } = yield* Subagents
  const followAtPeer = yield* makeFollowing
  const { duplicateOf, findDuplicate, submissionOf, resolveCall } = yield* makeAdmitting

  const admit = Effect.fnUntraced(function* (session: Session, prompt: Checked, roster: Result.Result<Env, P.Failure>) {
    const { messageID, at, noReply, user } = prompt
    if (user !== undefined && !isWithin(yield* Sender, session.state.info)) return yield* sessionNotFound(session.id)
    const duplicate = messageID && (yield* findDuplicate(session, messageID, prompt))
    // Sending a prompt again is the natural thing to do after a crash, so it recovers the run as a new one would.
    if (duplicate)
      return yield* Effect.as(
        Effect.catchTag(commitAsOwner(session, constVoid), "OwnedElsewhere", () => Effect.void),
        duplicate,
      )
    const known = Result.getOrUndefined(roster)
    const given = yield* submissionOf(session.state.info, prompt, known)
    const call =
      prompt.call &&
      (yield* resolveCall(
        session.state,
        yield* Effect.mapError(Effect.fromResult(roster), agentsUnknown),
        given.agent,
        prompt.call,
        prompt.user,
      ))
    const trace = yield* origin
    const submission = trace || call ? { ...given, trace, call } : given
    if (known) session.lay(known)
    const childWaits =
      (waitsOf(session.state, "task").length > 0 && (yield* waitsBelow(journal, session.id))) || undefined
    const decide = (draft: Draft): ReturnType<typeof accept> =>
      at === undefined
        ? accept(draft, submission, { noReply, childWaits })
        : schedule(draft, submission, at, prompt.recurs)
    return yield* Effect.fromResult(yield* commitAsOwner(session, decide))
  })

  const admitWith = (sessionID: string, prompt: Checked, roster: Result.Result<Env, P.Failure>) =>
    store.transact(
      sessionID,
      (session) => Effect.map(admit(session, prompt, roster), (admitted) => [admitted, session.state] as const),
      "optimistic",
    )

  /** The host's function is asked outside the lock, so that a slow answer holds up no reply and no abort. */
  const askAndAdmit = (sessionID: string, prompt: Checked) =>
    store.hold(sessionID, (session) =>
      store.read(sessionID).pipe(
        Effect.andThen(Effect.result(rosters.offer(session, prompt.user))),
        Effect.flatMap((roster) => admitWith(sessionID, prompt, roster)),
        Effect.onExit((exit) =>
          Effect.sync(() => {
            const beganStep = exit._tag === "Success" && ["Started", "Redirected"].includes(exit.value[0]._tag)
            if (!beganStep) rosters.withdraw(session)
          }),
        ),
      ),
    )

  const submit = Effect.fnUntraced(function* (sessionID: string, prompt: Checked) {
    const [outcome, state] = yield* rosters.atRunTime
      ? askAndAdmit(sessionID, prompt)
      : admitWith(sessionID, prompt, Result.succeed(env))
    const personSpoke = (outcome._tag === "Started" || outcome._tag === "Steered") && outcome.rule !== "synthetic"
    if (outcome._tag === "Redirected") yield* stopChildren(sessionID)
    else if (personSpoke && waitsOf(state, "task").length > 0) yield* dismissRequestsBelow(state)
    return outcome
  })

  const acceptanceOf = Effect.fnUntraced(function* (sessionID: string, messageID: string) {
    const { info } = yield* readHead(journal, sessionID)
    const accepted = yield* readAcceptance(journal, info, messageID)
    if (accepted?.sessionID === sessionID) return accepted
    return yield* new P.NotFound({ message: `Session ${sessionID} has no input ${messageID.slice(0, 200)}.` })
  })

  const input = Effect.fnUntraced(function* (sessionID: string, messageID: string) {
    const { outcome } = yield* acceptanceOf(sessionID, messageID)
    if (outcome._tag === "Recorded") return { outcome }
    return { outcome, settlement: yield* readSettlement(journal, sessionID, messageID, outcome.seq) }
  })

  /** An owner trusts its state, and so may lack an input that another node has just accepted. */
  const catchUpTo = (session: Session, seq: number) =>
    session.state.seq < seq ? store.refresh(session.id) : Effect.void

  const awaitSettlement = Effect.fnUntraced(function* (session: Session, messageID: string, acceptedIn?: number) {
    if (acceptedIn !== undefined) yield* catchUpTo(session, acceptedIn)
    const heard = yield* session.watch((state, commit) =>
      isUnsettled(state, messageID) ? undefined : { settlement: settlementIn(commit, messageID) },
    )
    const stored =
      acceptedIn === undefined
        ? Effect.map(input(session.id, messageID), ({ settlement }) => settlement)
        : readSettlement(journal, session.id, messageID, acceptedIn)
    const settlement = heard.settlement ?? (yield* stored)
    return (
      settlement ?? (yield* new P.NotFound({ message: `Input ${messageID} asked for no reply, so it never settles.` }))
    )
  })

  const messageFor = Effect.fnUntraced(function* (
    info: P.SessionInfo,
    transcript: Session["transcript"],
    id: string,
    settlement?: P.Settlement,
  ) {
    if (settlement && "replyID" in settlement) {
      const reply = transcript.find(settlement.replyID) ?? (yield* readMessage(journal, info, settlement.replyID))
      if (reply) return reply
    }
    const cut = transcript.entries.findLast(
      ({ message }) => message.info.role === "assistant" && message.info.parentID === id,
    )
    const known = cut?.message ?? transcript.find(id)
    if (known) return known
    const accepted = yield* acceptanceOf(info.id, id)
    return userMessage(info.id, accepted.input, accepted.time)
  })

  const turnOf = Effect.fnUntraced(function* (session: Session, outcome: P.Outcome) {
    const { _tag, messageID, seq } = outcome._tag === "Duplicate" ? outcome.first : outcome
    const settlement = _tag === "Recorded" ? undefined : yield* awaitSettlement(session, messageID, seq)
    const message = yield* messageFor(session.state.info, session.transcript, messageID, settlement)
    return { outcome, settlement, message } satisfies PromptResult
  })

  /** A prompt that is sent again may be one that another node is answering. */
  const turnAtPeer = Effect.fnUntraced(function* (sessionID: string, messageID: string, prompt: Checked) {
    const followed = yield* followAtPeer(sessionID, messageID)
    if (!followed || prompt.noReply) return undefined
    const { info, accepted, settled } = followed
    const outcome = yield* duplicateOf(accepted, prompt)
    const transcript = new Transcript({ directory: info.directory, forgetSummarised: true })
    const settlement = yield* settled((commit) => void transcript.apply(commit))
    const message = yield* messageFor(info, transcript, messageID, settlement)
    return { outcome, settlement, message } satisfies PromptResult
  }, Effect.scoped)

  const settledAtPeer = Effect.fnUntraced(function* (sessionID: string, messageID: string) {
    const followed = yield* followAtPeer(sessionID, messageID)
    return followed && followed.accepted.outcome._tag !== "Recorded" ? yield* followed.settled() : undefined
  }, Effect.scoped)

  const settledHere = (sessionID: string, messageID: string) =>
    store.hold(sessionID, (session) =>
      // Recovery cannot see a session whose head is damaged, so a wait on one would never end.
      readHead(journal, sessionID).pipe(
        Effect.tap(store.read(sessionID)),
        Effect.flatMap(({ seq }) => catchUpTo(session, seq)),
        Effect.andThen(awaitSettlement(session, messageID)),
      ),
    )

  return {
    promptAsync: (sessionID, given) => Effect.flatMap(checkPrompt(env, given), (prompt) => submit(sessionID, prompt)),
    call: (sessionID, name, given, options) =>
      Effect.flatMap(checkCall(env, name, given, options), (call) => submit(sessionID, call)),
    schedule: Effect.fnUntraced(function* (sessionID: string, given: TypedPrompt<unknown>, options: ScheduleOptions) {
      const prompt = yield* checkPrompt(env, given)
      return yield* submit(sessionID, { ...prompt, ...(yield* checkSchedule(prompt, options, env.now())) })
    }),
    input,
    settled: (sessionID, messageID) =>
      Effect.flatMap(settledAtPeer(sessionID, messageID), (settlement) =>
        settlement ? Effect.succeed(settlement) : settledHere(sessionID, messageID),
      ),
    prompt: <Output>(sessionID: string, given: TypedPrompt<Output>) =>
      checkPrompt(env, given).pipe(
        Effect.flatMap((prompt) => {
          const check = given.output && checkerOf(given.output)
          const here = store.hold(sessionID, (session) => {
            if (check && prompt.format) ownChecks.set(session, { format: prompt.format, check })
            return Effect.flatMap(submit(sessionID, prompt), (outcome) => turnOf(session, outcome))
          })
          const turn: typeof here = prompt.messageID
            ? Effect.flatMap(turnAtPeer(sessionID, prompt.messageID, prompt), (at) => (at ? Effect.succeed(at) : here))
            : here
          return check ? Effect.flatMap(turn, (result) => withOutput(result, check)) : turn
        }),
        // An accepted input vanishes only with its session.
        Effect.catchTag("NotFound", () => sessionNotFound(sessionID)),
      ),
  } satisfies Partial<SessionsService>
})
