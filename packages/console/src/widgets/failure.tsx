/** A failure, with everything that was reported about it. */
import type * as P from "keelson/protocol"
import { clock, duration } from "../format.js"
import { Fold } from "./fold.js"

type Details = Omit<P.Failure, "_tag">

const factsOf = (tag: string, failure: Details) => [
  ["Tag", tag],
  ["Stage", failure.stage],
  ["Status", failure.status],
  ["Code", failure.code],
  ["Detail code", failure.detailCode],
  ["Request id", failure.requestID],
  ...Object.entries(failure.ids ?? {}),
  ["Retry hint", failure.retryHint === undefined ? undefined : failure.retryHint ? "Retry" : "Do not retry"],
  ["Retry after", failure.retryAfterMs === undefined ? undefined : duration(failure.retryAfterMs)],
  ["Resets", failure.resetAt === undefined ? undefined : new Date(failure.resetAt).toLocaleString()],
  ["Rule", failure.rule],
  ["Undiagnosed", failure.undiagnosed ? "Only a message was reported" : undefined],
]

export const FailureFacts = ({ tag, failure }: { tag: string; failure: Details }) => (
  <Fold class="facts" summary="Details">
    <dl>
      {factsOf(tag, failure).map(
        ([name, value]) =>
          value !== undefined && (
            <>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </>
          ),
      )}
    </dl>
    {!!failure.attempts?.length && (
      <ol aria-label="Earlier attempts">
        {failure.attempts.map(({ at, tag, status, code, message }) => (
          <li>
            <time>{clock(at)}</time> {[tag, status, code].filter(Boolean).join(" · ")}: {message}
          </li>
        ))}
      </ol>
    )}
  </Fold>
)

export const FailureCard = ({ tag, failure }: { tag: string; failure: Details }) => (
  <section class="callout bad" aria-label="Failure">
    <strong>{tag.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)}</strong>
    <p class="plain">{failure.message}</p>
    {failure.advice && <p class="muted">{failure.advice}</p>}
    <FailureFacts tag={tag} failure={failure} />
  </section>
)
