/** Finding and answering what waits for someone: permissions, questions, approvals and results from outside. */
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"
import * as P from "keelson/protocol"
import { Head } from "../domain/commit.js"
import { clip } from "../domain/json.js"
import { requestName } from "../domain/names.js"
import { isWithin, type Scope } from "../domain/scope.js"
import { findCall, serving, type SessionState } from "../domain/state.js"
import { siteOf } from "../domain/tool.js"
import type { WaitOf } from "../domain/waits.js"
import { makeCallArguments, withDefaults } from "../execution/call-arguments.js"
import { makeHookRunner } from "../execution/hooks.js"
import { completed, errored } from "../execution/results.js"
import { Toolbox } from "../execution/toolbox.js"
import { decide, submitResult } from "../machine/calls/approvals.js"
import { grant, grantsOf, rejectQuestion, replyPermission, replyQuestion } from "../machine/calls/requests.js"
import { findWait, noSuchRequest, pendingRequests } from "../machine/calls/waits.js"
import { Draft } from "../machine/draft.js"
import { DecisionEnv } from "../machine/env.js"
import { doInstead } from "../machine/inputs/accept.js"
import { Journal } from "../ports/journal.js"
import { Recoverer } from "../recovery/recoverer.js"
import { SessionStore } from "../store/session-store.js"
import { readRequestPage } from "./request-pages.js"
import type { SessionsService } from "./sessions.js"
import { checkJson, checkObject, checkOptions, checkSizes, decoder } from "./validate.js"
import { joinRequests, requestsOf, stateIfWaiting } from "./waiting.js"

const decodeAnswers = decoder(P.Answers)
const decodeQuery = decoder(P.RequestQuery)
const decodeDecision = decoder(P.Decision)

/** A user answers only what is a user's to answer, and only a call that they caused. One that nobody caused is the owner's. */
const checkAnswerer = ({ user }: Scope, { info }: SessionState, call: P.DeferredCall) =>
  user === undefined || (call.answeredBy === "user" && (call.user ?? info.user ?? user) === user)
    ? Effect.void
    : new P.NotFound({ message: `This call of ${call.tool} does not wait for this user.` })

/** Requests outside the scope do not exist. */
export const makeAnswering = Effect.gen(function* () {
  const env = yield* DecisionEnv
  const journal = yield* Journal
  const store = yield* SessionStore
  const toolbox = yield* Toolbox
  const hooks = yield* makeHookRunner
  const argumentsOf = yield* makeCallArguments
  const { command } = yield* Recoverer
  // A host's tools and hooks need the engine's services, which a caller may lack.
  const asEngine = Effect.provideContext(yield* Effect.context<never>())

  const statesOf = (heads: ReadonlyArray<Head>) =>
    Effect.map(
      Effect.forEach(heads, (head) => stateIfWaiting(store, head)),
      (states) => states.filter((state) => state !== undefined),
    )

  /** A run that an earlier format left waiting is awake, and is not marked as asking. */
  const everyAsker = Effect.fnUntraced(function* (scope: Scope) {
    const asking = yield* journal.list({ active: true, asking: true, ...scope })
    const unmarked = (yield* journal.list({ awake: true, ...scope })).filter((head) => !head.asking)
    return [...asking, ...unmarked].toReversed()
  })

  const familyOf = Effect.fnUntraced(function* (sessionID: string, scope: Scope) {
    const root = yield* Effect.catchTag(journal.head(sessionID), "SessionDamaged", () => Effect.undefined)
    const family = root && isWithin(scope, root.info) ? [root] : []
    for (const { info } of family) family.push(...(yield* journal.list({ parentID: info.id })).toReversed())
    return family
  })

  const askerOf = Effect.fnUntraced(function* (requestID: string, scope: Scope) {
    if (typeof requestID !== "string") return yield* noSuchRequest(String(requestID))
    const named = yield* journal.findInput(requestName(requestID))
    const asks = (state: SessionState) => state.waits.some(({ id }) => id === requestID)
    const asker = named
      ? yield* store.read(named.sessionID)
      : (yield* statesOf(yield* journal.list({ active: true, awake: true, ...scope }))).find(asks)
    return asker && isWithin(scope, asker.info) ? asker : yield* noSuchRequest(requestID)
  })

  const requests = Effect.fnUntraced(function* (scope: Scope, given: string | P.RequestQuery | undefined) {
    if (!given || typeof given === "string") {
      const heads = yield* given ? familyOf(given, scope) : everyAsker(scope)
      return joinRequests((yield* Effect.forEach(heads, (head) => requestsOf(store, head))).map((one) => one.requests))
    }
    const query = yield* decodeQuery(given)
    const among =
      query.sessionID !== undefined
        ? yield* familyOf(query.sessionID, scope)
        : query.id === undefined
          ? undefined
          : yield* mayHaveAsked(query.id, scope)
    return yield* readRequestPage(journal, store, scope, query, among)
  })

  /** Format 1 did not name its requests, and left their runs awake. */
  const mayHaveAsked = Effect.fnUntraced(function* (requestID: string, scope: Scope) {
    const named = yield* journal.findInput(requestName(requestID))
    if (!named) return yield* journal.list({ awake: true, ...scope })
    const head = yield* Effect.catchTag(journal.head(named.sessionID), "SessionDamaged", () => Effect.undefined)
    return head && isWithin(scope, head.info) ? [head] : []
  })

  const commit = <E>({ info }: SessionState, decision: (draft: Draft) => Result.Result<void, E>) =>
    Effect.flatMap(command(info.id, decision), Effect.fromResult)

  /** "Always" given to a subagent holds for its whole family. If this is lost, a later one only asks again. */
  const grantAtRoot = (asker: SessionState, requestID: string) => {
    const request = pendingRequests([asker]).permissions.find(({ id }) => id === requestID)
    if (!request || request.rootID === asker.info.id) return Effect.void
    return Effect.ignore(command(request.rootID, (draft) => grant(draft, grantsOf(request))))
  }

  /** Gives an approver's own arguments, with their defaults. */
  const checkInput = Effect.fnUntraced(function* (
    asker: SessionState,
    { request: call, partID }: WaitOf<"approval">,
    input: P.Metadata,
  ) {
    const tool = (yield* toolbox.current(asker, findCall(asker, partID))).find(({ name }) => name === call.tool)
    const refuse = ({ message }: { readonly message: string }) =>
      new P.InvalidInput({ message: `input: ${env.secrets.screen(message)}` })
    if (!tool) return yield* refuse({ message: `this host has no tool ${call.tool} to check it.` })
    const site = siteOf(asker.info, partID, call.user)
    const asked = yield* withDefaults(tool, input)
    // They may be valid only with what `beforeTool` adds.
    const withHook = Effect.flatMap(
      argumentsOf(serving(asker, call), tool, asked),
      ({ input: whole, shown, conceal }) =>
        Effect.mapBoth(tool.prepare(whole, site), {
          onFailure: ({ message }) => ({ message: conceal(message) }),
          onSuccess: () => shown,
        }),
    )
    const meant = yield* tool.prepare(asked, site).pipe(
      Effect.andThen(tool.complete?.(asked) ?? Effect.undefined),
      Effect.catch(() => withHook),
      Effect.mapBoth({ onFailure: refuse, onSuccess: (whole) => whole ?? asked }),
    )
    const ignored = Object.keys(input).filter((key) => input[key] !== null && !Object.hasOwn(meant, key))
    return ignored.length > 0 ? yield* refuse({ message: `${call.tool} takes no ${ignored.join(", ")}.` }) : meant
  })

  return (scope: Scope) =>
    ({
      requests: ((given?: string | P.RequestQuery) => requests(scope, given)) as SessionsService["requests"],
      replyPermission: Effect.fnUntraced(function* (requestID: string, reply: P.PermissionReply, message?: string) {
        // Anything but plain consent is a refusal, whatever a caller in plain JavaScript passes.
        const checked = reply === "once" || reply === "always" ? reply : "reject"
        // It is cut, because a refusal must not fail for its wording.
        const instead = checked === "reject" && message?.trim() && clip(message, env.limits.toolOutputBytes)
        const asker = yield* askerOf(requestID, scope)
        yield* commit(asker, (draft) =>
          instead ? doInstead(draft, requestID, instead, scope.user) : replyPermission(draft, requestID, checked),
        )
        if (checked === "always") yield* grantAtRoot(asker, requestID)
      }),
      replyQuestion: Effect.fnUntraced(function* (requestID: string, given: P.Answers) {
        const answers = yield* decodeAnswers(given)
        yield* checkSizes({ answers })
        yield* commit(yield* askerOf(requestID, scope), (draft) => replyQuestion(draft, requestID, answers))
      }),
      rejectQuestion: (requestID) =>
        Effect.flatMap(askerOf(requestID, scope), (asker) =>
          commit(asker, (draft) => rejectQuestion(draft, requestID)),
        ),

      decide: Effect.fnUntraced(function* (requestID: string, given: P.Decision) {
        const decision = yield* decodeDecision(given)
        const input = yield* checkObject("input", decision.input, env.limits.requestBytes, env)
        if (input && !decision.approved)
          return yield* new P.InvalidInput({ message: "input: a refused call does not run." })
        const asker = yield* askerOf(requestID, scope)
        const deferral = yield* Effect.fromResult(findWait(asker, "approval", requestID, env.now()))
        yield* checkAnswerer(scope, asker, deferral.request)
        const edited = input && !deferral.operation ? yield* asEngine(checkInput(asker, deferral, input)) : input
        yield* commit(asker, (draft) => decide(draft, requestID, { ...decision, input: edited }))
      }),

      submitResult: Effect.fnUntraced(function* (
        requestID: string,
        value: unknown,
        options: { readonly isError?: boolean | undefined } = {},
      ) {
        yield* checkOptions(options, ["isError"])
        const json = yield* checkJson("value", value ?? null, env.limits.requestBytes, env)
        const output = typeof json === "string" ? json : JSON.stringify(json)
        const asker = yield* askerOf(requestID, scope)
        const { request: call } = yield* Effect.fromResult(findWait(asker, "result", requestID, env.now()))
        yield* checkAnswerer(scope, asker, call)
        const given = options.isError ? errored(output) : completed({ output }, env.limits)
        const result = yield* asEngine(
          hooks.afterTool(serving(asker, call), { tool: call.tool, input: call.input }, given),
        ).pipe(
          Effect.mapError(({ message }) => new P.InvalidInput({ message: `value: ${env.secrets.screen(message)}` })),
        )
        yield* commit(asker, (draft) => submitResult(draft, requestID, result))
      }),
    }) satisfies Partial<SessionsService>
})
