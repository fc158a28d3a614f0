/** Builds provider faults and classifies them through the service. */
import { Effect } from "effect"
import { ProviderFault } from "../../packages/engine/src/domain/model.js"
import { RetryPolicy } from "../../packages/engine/src/retry/retry-policy.js"
import { makeSecrets, Secrets } from "../../packages/engine/src/domain/secrets.js"

export const now = Date.parse("2030-01-01T12:00:00Z")

export const classify = (fault, { secrets = [], ...options } = {}) =>
  RetryPolicy.useSync((policy) => policy.classify(new ProviderFault(fault), now)).pipe(
    Effect.provide(RetryPolicy.layerWith(options)),
    Effect.provideService(Secrets, makeSecrets(secrets)),
    Effect.runSync,
  )

/** Status 200 is an error inside a stream. */
export const reply = (status, body, headers = {}) => ({
  stage: status === 200 ? "stream" : "response",
  status,
  body,
  headers,
})

export const error = (message, fields = {}) => ({ error: { message, ...fields } })
