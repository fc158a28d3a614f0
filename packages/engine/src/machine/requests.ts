/** Decisions about what a run asks of a person, and their answers. */
import * as Result from "effect/Result"
import {
  type AllRequests,
  type Answers,
  InvalidInput,
  NotFound,
  type PermissionReply,
  type PermissionRequest,
  type PermissionRule,
  type Question,
} from "keelson/protocol"
import type { Request } from "../domain/events.js"
import { sameJson } from "../domain/json.js"
import { matchesRule } from "../domain/patterns.js"
import {
  type Call,
  findCall,
  type OpenRequest,
  openRequests,
  rootOf,
  type SessionState,
  type Step,
} from "../domain/state.js"
import type { Draft } from "./draft.js"
import { screened } from "./screen.js"
import { abortRun, failCall, finishStepIfDone, notify } from "./steps.js"

export type Asking =
  | ({ readonly _tag: "Permission" } & Pick<PermissionRequest, "permission" | "patterns" | "always" | "metadata">)
  | { readonly _tag: "Question"; readonly questions: ReadonlyArray<Question>; readonly ordinal: number }

/** An answer holds only for exactly what the person was shown, which may have changed by the time of a restart. */
const keyFor = ({ env }: Draft, { asked }: Call, asking: Asking): string => {
  if (asking._tag === "Question") return `question/${asking.ordinal}`
  const shown = ({ permission, patterns, metadata }: Omit<Extract<Asking, { _tag: "Permission" }>, "_tag">) => [
    permission,
    patterns,
    metadata,
  ]
  const wanted = shown(screened(asking, env))
  const earlier = Object.entries(asked)
  const same = earlier.find(([, { _tag, request }]) => _tag === "Permission" && sameJson(shown(request), wanted))
  return same?.[0] ?? `permission/${earlier.length}`
}

/** Gives the key of the answer. A call that runs again after a restart waits on the same request. */
export const ask = (draft: Draft, partID: string, asking: Asking): string => {
  const call = findCall(draft.state, partID)
  const step = draft.state.run?.step
  if (!step || !call || call.status === "finished") return ""
  const key = keyFor(draft, call, asking)
  if (!(key in call.asked)) openRequest(draft, step, call, key, asking)
  return key
}

const openRequest = (draft: Draft, step: Step, call: Call, key: string, asking: Asking): void => {
  const { state, env } = draft
  const partID = call.id
  const where = { sessionID: state.info.id, rootID: rootOf(state), tool: { messageID: step.id, callID: call.callID } }
  if (asking._tag === "Question") {
    const request = { id: env.nextID("que"), ...where, questions: asking.questions }
    draft.emit({ _tag: "Asked", partID, key, named: true, asked: { _tag: "Question", request } })
    notify(draft, "needs_you", asking.questions[0]?.question.slice(0, 200))
  } else {
    const { _tag, ...wanted } = asking
    draft.emit({
      _tag: "Asked",
      partID,
      key,
      named: true,
      asked: { _tag, request: { id: env.nextID("per"), ...where, ...wanted } },
    })
    notify(draft, "needs_you", `Allow ${wanted.permission}: ${wanted.patterns.join(", ")}`.slice(0, 200))
  }
}

export const pendingRequests = (states: ReadonlyArray<SessionState>): AllRequests => {
  const deferred = states.flatMap(({ deferrals }) =>
    deferrals.flatMap(({ call, approved }) => (approved ? [] : [call])),
  )
  const all = states.flatMap(openRequests).map(({ asked }) => asked)
  return {
    permissions: all.flatMap((asked) => (asked._tag === "Permission" ? [asked.request] : [])),
    questions: all.flatMap((asked) => (asked._tag === "Question" ? [asked.request] : [])),
    approvals: deferred.filter(({ kind }) => kind === "approval"),
    calls: deferred.filter(({ kind }) => kind === "result"),
  }
}

export const noSuchRequest = (id: string): NotFound =>
  new NotFound({ message: `Request ${id.slice(0, 200)} is not waiting for an answer.` })

export const findRequest = (draft: Draft, id: string, kind: Request["_tag"]): Result.Result<OpenRequest, NotFound> => {
  const open = openRequests(draft.state).find(({ asked }) => asked._tag === kind && asked.request.id === id)
  return open ? Result.succeed(open) : Result.fail(noSuchRequest(id))
}

const refuse = (draft: Draft, { partID }: OpenRequest): void => {
  failCall(draft, partID, "The user refused this.")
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
  Result.map(findRequest(draft, id, "Permission"), (open) => {
    if (reply === "reject") return refuse(draft, open)
    const always = reply === "always"
    draft.emit({ _tag: "RequestClosed", id, kind: "Permission", answer: { _tag: "Allowed", always } })
    if (always && open.asked._tag === "Permission") grant(draft, grantsOf(open.asked.request))
  })

export const replyQuestion = (draft: Draft, id: string, answers: Answers) =>
  Result.flatMap(findRequest(draft, id, "Question"), ({ asked }): Result.Result<void, InvalidInput> => {
    const expected = asked._tag === "Question" ? asked.request.questions.length : 0
    if (answers.length !== expected) {
      const message = `answers: expected ${expected}, one for each question, but got ${answers.length}.`
      return Result.fail(new InvalidInput({ message }))
    }
    return Result.succeed(
      draft.emit({ _tag: "RequestClosed", id, kind: "Question", answer: { _tag: "Answered", answers } }),
    )
  })

export const rejectQuestion = (draft: Draft, id: string) =>
  Result.map(findRequest(draft, id, "Question"), (open) => refuse(draft, open))

export const refusedWithWords = "The user refused this, and says below what to do instead."
const dismissed = "Dismissed: the user sent a new message instead of answering."

/**
 * A person who says something else has moved on. The calls that have not started go too, since they may rest on the
 * dismissed one, or ask again before the model has read the new message.
 */
export const dismissRequests = (draft: Draft, refusedCall?: string): void => {
  const step = draft.state.run?.step
  if (!step || step.requests.length === 0) return
  for (const { id, status } of step.calls) {
    if (status !== "pending" && !step.requests.some(({ partID }) => partID === id)) continue
    failCall(draft, id, id === refusedCall ? refusedWithWords : dismissed)
  }
  finishStepIfDone(draft)
}
