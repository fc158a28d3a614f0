/** Decisions about what a run asks of a person, and their answers. */
import * as Result from "effect/Result"
import { Answers, InvalidInput, PermissionReply, PermissionRequest, PermissionRule, Question } from "keelson/protocol"
import { Request } from "../../domain/events/calls.js"
import { sameJson } from "../../domain/json.js"
import { matchesRule } from "../../domain/patterns.js"
import { type Call, findCall, rootOf } from "../../domain/state.js"
import { ruleOf, type Wait } from "../../domain/waits.js"
import { Draft } from "../draft.js"
import { notify } from "../inputs/reports.js"
import { screened } from "../screen.js"
import { abortRun } from "../steps/end.js"
import { failCall } from "./calls.js"
import { findWait, pendingRequests } from "./waits.js"

type Wanted = Pick<PermissionRequest, "permission" | "patterns" | "always" | "metadata">

export type Asking =
  | ({ readonly _tag: "Permission" } & Wanted)
  | { readonly _tag: "Question"; readonly questions: ReadonlyArray<Question>; readonly ordinal: number }

/** What is shown with a request is no part of it. Only a file that is known to have changed since is asked about anew. */
const isSame = (a: Wanted, b: Wanted): boolean =>
  sameJson([a.permission, a.patterns], [b.permission, b.patterns]) &&
  (a.metadata.digest === undefined || b.metadata.digest === undefined || a.metadata.digest === b.metadata.digest)

const keyFor = ({ env }: Draft, { asked, answers }: Call, asking: Asking): string => {
  if (asking._tag === "Question") return `question/${asking.ordinal}`
  const wanted = screened(PermissionRequest, asking, env)
  const earlier = Object.entries(asked)
  const same = earlier.filter(([, { _tag, request }]) => _tag === "Permission" && isSame(request, wanted))
  return (same.find(([key]) => key in answers) ?? same.at(-1))?.[0] ?? `permission/${earlier.length}`
}

/** Gives the key of the answer. A call that runs again waits on the same request. */
export const ask = (draft: Draft, partID: string, asking: Asking): string => {
  const { state, env } = draft
  const call = findCall(state, partID)
  if (!call || call.status === "finished") return ""
  const key = keyFor(draft, call, asking)
  if (key in call.asked) {
    // Format 1 did not store which calls only read. One that asks its question again has shown that it can start over.
    if (asking._tag === "Question" && !call.parked && !(key in call.answers))
      draft.emit({ _tag: "CallParked", id: partID })
    return key
  }
  const where = {
    sessionID: state.info.id,
    rootID: rootOf(state),
    tool: { messageID: call.messageID, callID: call.callID },
  }
  const open = (asked: Request, notice: string | undefined) => {
    draft.answer({ _tag: "Ask" })
    draft.emit({ _tag: "Asked", partID, key, named: true, asked })
    notify(draft, call.user, "needs_you", notice?.slice(0, 200))
  }
  if (asking._tag === "Question") {
    const { _tag, questions } = asking
    open({ _tag, request: { id: env.nextID("que"), ...where, questions } }, questions[0]?.question)
  } else {
    const { _tag, ...wanted } = asking
    open(
      { _tag, request: { id: env.nextID("per"), ...where, ...wanted } },
      `Allow ${wanted.permission}: ${wanted.patterns.join(", ")}`,
    )
  }
  return key
}

const answering = <Kind extends "permission" | "question">(draft: Draft, kind: Kind, id: string) => {
  draft.answer({ _tag: "Answer" })
  return findWait(draft.state, kind, id, draft.moment.at)
}

const refuse = (draft: Draft, { partID }: Wait): void => {
  failCall(draft, partID, "The user refused this.", { withdrawn: true })
  abortRun(draft, "rejected")
}

/** Stores the rules, and allows the other requests that they cover. */
export const grant = (draft: Draft, rules: ReadonlyArray<PermissionRule>): void => {
  if (rules.length === 0) return
  draft.emit({ _tag: "Granted", rules })
  for (const { id, permission, patterns, always } of pendingRequests([draft.state]).permissions) {
    const covered = patterns.every((pattern) => rules.some((rule) => matchesRule(rule, permission, pattern)))
    if (!covered || always.length === 0) continue
    draft.emit({ _tag: "RequestClosed", id, kind: "Permission", answer: { _tag: "Allowed", always: true } })
  }
}

export const grantsOf = ({ permission, always }: PermissionRequest): ReadonlyArray<PermissionRule> =>
  always.map((pattern) => ({ permission, pattern, action: "allow" }))

export const replyPermission = (draft: Draft, id: string, reply: PermissionReply) =>
  Result.map(answering(draft, "permission", id), (open) => {
    if (reply === "reject") return refuse(draft, open)
    const always = reply === "always"
    draft.emit({ _tag: "RequestClosed", id, kind: "Permission", answer: { _tag: "Allowed", always } })
    if (always) grant(draft, grantsOf(open.request))
  })

export const replyQuestion = (draft: Draft, id: string, answers: Answers) =>
  Result.flatMap(answering(draft, "question", id), ({ request }): Result.Result<void, InvalidInput> => {
    const expected = request.questions.length
    if (answers.length !== expected) {
      const message = `answers: expected ${expected}, one for each question, but got ${answers.length}.`
      return Result.fail(new InvalidInput({ message }))
    }
    return Result.succeed(
      draft.emit({ _tag: "RequestClosed", id, kind: "Question", answer: { _tag: "Answered", answers } }),
    )
  })

export const rejectQuestion = (draft: Draft, id: string) =>
  Result.map(answering(draft, "question", id), (open) => refuse(draft, open))

const refusedWithWords = "The user refused this, and says below what to do instead."
const dismissed = "Dismissed: the user sent a new message instead of answering."

/**
 * A person who says something else has moved on. The step's calls that have not started go too, since they may rest on
 * the dismissed one, or ask again before the model has read the new message.
 */
export const dismissRequests = (draft: Draft, refusedCall?: string): void => {
  const { waits, run, passed } = draft.state
  if (waits.length === 0) return
  const asking = new Set(waits.flatMap((wait) => (ruleOf(wait).onMessage === "dismisses" ? wait.partID : [])))
  const calls = run?.step?.calls ?? []
  const stepAsks = calls.some(({ id, status }) => asking.has(id) && status !== "finished")
  const isUnbegun = ({ status, parked, approved }: Call) => stepAsks && status === "pending" && !parked && !approved
  const gone = [
    ...calls.filter((call) => (asking.has(call.id) && call.status !== "finished") || isUnbegun(call)),
    ...passed.filter(({ id }) => asking.has(id)),
  ]
  for (const { id } of gone) failCall(draft, id, id === refusedCall ? refusedWithWords : dismissed, { withdrawn: true })
}
