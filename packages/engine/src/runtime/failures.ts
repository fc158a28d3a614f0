/** Failures that do not come from `RetryPolicy.classify`. */
import * as Record from "effect/Record"
import type { Failure } from "keelson/protocol"
import type { Secrets } from "../secrets.js"

/** The config can change while a run is down. */
export const noLongerConfigured = (what: string): Failure => ({
  _tag: "InvalidRequest",
  stage: "request",
  message: `${what} is no longer configured.`,
  advice: "Name another in the next prompt.",
})

const longestText = 2_000

/** For a failure that a model or an outside agent has tagged itself. */
export const screenFailure = (secrets: Secrets, failure: Failure): Failure => {
  const screen = (text: string) => secrets.screen(text).slice(0, longestText)
  const { message, advice, code, detailCode, requestID, ids } = failure
  return {
    ...failure,
    message: screen(message),
    advice: advice && screen(advice),
    code: code && screen(code),
    detailCode: detailCode && screen(detailCode),
    requestID: requestID && screen(requestID),
    ids: ids && Record.map(ids, screen),
  }
}
