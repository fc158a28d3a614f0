/** The ways in which a turn of Codex fails. It reports only a message, so a detail is kept only if that states it. */
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { Failure, FailureTag } from "keelson/protocol"

export interface ProcessExit {
  /** The exit code, or the signal's name. Absent if the process closed its output and ran on. */
  readonly code: number | string | undefined
  readonly stderr: string
}

/** Codex's fixed wordings, then the status. The first match wins. */
const rules: ReadonlyArray<readonly [name: string, when: RegExp, is: FailureTag]> = [
  ["codex-quota", /^Quota exceeded|hit your usage limit|\binsufficient_quota\b/, "QuotaExhausted"],
  ["codex-context", /^Codex ran out of room|\bcontext_length_exceeded\b/, "ContextOverflow"],
  ["codex-auth", /\bstatus:? 40[13]\b/, "AuthFailed"],
  ["codex-rate", /\bstatus:? 429\b/, "RateLimited"],
  ["codex-busy", /\bstatus:? 5(03|29)\b|model is at capacity/, "Overloaded"],
  // Codex says "high demand" for any 500.
  ["codex-server", /\bstatus:? 5\d\d\b|currently experiencing high demand/, "ServerError"],
  ["codex-request", /\bstatus:? 4\d\d\b|\binvalid_request_error\b/, "InvalidRequest"],
  ["codex-stream", /^stream disconnected before completion/, "StreamInterrupted"],
  ["codex-network", /^Connection failed/, "NetworkError"],
]

const Word = Schema.optionalKey(Schema.NullOr(Schema.String))

/** For a 400, the message is the provider's whole body. */
const decodeBody = Schema.decodeUnknownOption(
  Schema.fromJsonString(Schema.Struct({ error: Schema.Struct({ message: Schema.String, type: Word, code: Word }) })),
)

const idsOf = (thread: string | undefined) => (thread === undefined ? {} : { ids: { thread } })

export const turnFailed = (said: string, thread: string | undefined): Failure => {
  const body = Option.getOrUndefined(decodeBody(said))?.error
  const status = /^(?:unexpected status|exceeded retry limit, last status:) (\d{3})\b/.exec(said)?.[1]
  const requestID = /, request id: ([\w-]+)/.exec(said)?.[1]
  const code = body?.type ?? body?.code
  const [rule, , tag = "UnknownFailure"] = rules.find(([, when]) => when.test(said)) ?? []
  return {
    _tag: tag,
    stage: "turn",
    message: body?.message || said || "Codex failed and gave no reason.",
    ...(rule && { rule }),
    ...(status && { status: Number(status) }),
    ...(code && { code }),
    ...(body?.type && body.code && { detailCode: body.code }),
    ...(requestID && { requestID }),
    ...(!status && !code && { undiagnosed: true }),
    ...idsOf(thread),
  }
}

/** The line of stderr that names the cause, which usage hints or a backtrace may follow. */
const complaint = (stderr: string): string | undefined => {
  const lines = stderr.split("\n").filter((line) => line.trim() !== "")
  return lines.findLast((line) => /^error\b/i.test(line)) ?? lines.at(-1)
}

export const exitedEarly = (
  { code, stderr }: ProcessExit,
  lastError: string | undefined,
  thread: string | undefined,
): Failure => {
  const how = typeof code === "string" ? `was ended by ${code}` : `exited with code ${code}`
  const cause = lastError ?? complaint(stderr)
  return {
    _tag: "UnknownFailure",
    stage: "process",
    message: `Codex ${code === undefined ? "closed its output" : how} before its turn ended${cause ? `: ${cause}` : "."}`,
    ...(code === undefined ? { undiagnosed: true } : { code: typeof code === "string" ? code : `exit ${code}` }),
    ...idsOf(thread),
  }
}

export const threadLost = (thread: string, startedThread: string): Failure => ({
  _tag: "InvalidRequest",
  stage: "resume",
  message: "Codex began a new thread in place of this session's, so it was stopped.",
  advice: "Give the agent the CODEX_HOME that holds the thread, or start a new session.",
  ids: { thread, startedThread },
})

export const cannotStart = (message: string): Failure => ({ _tag: "InvalidRequest", stage: "spawn", message })

export const needsDirectory = cannotStart("Codex needs a directory to work in, and this session has none.")

export const reasonOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))
