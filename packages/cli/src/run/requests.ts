/** Answers what a run asks of a person: from the flags, else at the terminal, else with a rejection and a hint. */
import * as Effect from "effect/Effect"
import type { DeferredCall, PermissionReply, PermissionRequest, Question, QuestionRequest } from "keelson/protocol"
import { shellWord } from "../invocation.js"
import { askLine, canAsk } from "../terminal/ask.js"
import { printError } from "../terminal/output.js"
import { plainJson, plainLine, visibleText } from "../terminal/plain-text.js"
import type { Connection } from "./connection.js"

export interface Grants {
  readonly allow: ReadonlyArray<string>
  readonly allowAll: boolean
}

const typedReplies = new Map<string, PermissionReply>([
  ["y", "once"],
  ["yes", "once"],
  ["a", "always"],
  ["always", "always"],
])

const decide = Effect.fnUntraced(function* (request: PermissionRequest, { allow, allowAll }: Grants) {
  if (allowAll || allow.includes(request.permission)) return "once"
  const permission = plainLine(request.permission)
  const patterns = request.patterns.map((pattern) => `  ${visibleText(pattern).replaceAll("\n", "\n  ")}`)
  yield* printError([`Permission needed: ${permission}`, ...patterns].join("\n"))
  if (!canAsk()) {
    yield* printError(
      `Rejected: there is no terminal to ask on. To grant it, add --allow ${shellWord(permission)} or --allow-all.`,
    )
    return "reject"
  }
  const always = request.always.length === 0 ? "" : `, [a]lways (${visibleText(request.always.join(", "))})`
  const typed = yield* askLine(`Allow? [y]es${always}, [N]o: `)
  return typedReplies.get(typed?.toLowerCase() ?? "") ?? "reject"
})

export const answerPermission = (connection: Connection, request: PermissionRequest, grants: Grants) =>
  Effect.flatMap(decide(request, grants), (reply) => connection.replyPermission(request.id, reply))

/** No flag grants an approval. What cannot be answered here is left to whoever the call waits for. */
export const answerDeferred = Effect.fnUntraced(function* (connection: Connection, call: DeferredCall) {
  const isApproval = call.kind === "approval"
  yield* printError(`${isApproval ? "Approval" : "Result"} needed: ${plainLine(call.tool)} ${plainJson(call.input)}`)
  if (!isApproval || !canAsk()) {
    const route = isApproval ? `/approval/${call.id}/decision` : `/call/${call.id}/result`
    return yield* printError(`Waiting for someone to answer with POST ${plainLine(route)}. Ctrl-C aborts the run.`)
  }
  const typed = (yield* askLine("Approve? [y]es, [N]o, or a reason to refuse: ")) ?? ""
  const reason = /^(?:y|yes|n|no|)$/i.test(typed) ? undefined : typed
  return yield* connection.decide(call.id, { approved: /^y(?:es)?$/i.test(typed), by: "keelson run", reason })
})

/** Numbers choose options. Anything else is the person's own answer. */
export const readAnswer = ({ options, multiple }: Question, typed: string): ReadonlyArray<string> => {
  const picks = multiple ? typed.split(/[\s,]+/) : [typed]
  const labels = picks.flatMap((pick) => options[Number(pick) - 1]?.label ?? [])
  return labels.length === picks.length ? labels : [typed]
}

const ask = Effect.fnUntraced(function* (question: Question) {
  const options = question.options.map(
    ({ label, description }, index) => `  ${index + 1}. ${plainLine(label)}  ${plainLine(description)}`,
  )
  yield* printError([`Question: ${plainLine(question.question)}`, ...options].join("\n"))
  if (!canAsk()) {
    yield* printError("Rejected: there is no terminal to ask on. Put the answer in the prompt, and add --continue.")
    return undefined
  }
  const typed = yield* askLine(`${question.multiple ? "Numbers" : "A number"} or your own answer (nothing declines): `)
  return typed ? readAnswer(question, typed) : undefined
})

export const answerQuestions = Effect.fnUntraced(function* (connection: Connection, request: QuestionRequest) {
  const answers: Array<ReadonlyArray<string>> = []
  for (const question of request.questions) {
    const answer = yield* ask(question)
    if (answer === undefined) return yield* connection.rejectQuestion(request.id)
    answers.push(answer)
  }
  yield* connection.replyQuestion(request.id, answers)
})
