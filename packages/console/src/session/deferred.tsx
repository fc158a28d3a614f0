/** Calls that wait for someone else: an approval to decide, or a result from outside. */
import type * as P from "keelson/protocol"
import { dateAndTime } from "../format.js"
import { useSaved } from "../saved.js"
import { client, useClient } from "../store.js"
import { Action } from "../widgets/action.js"

/** Characters that hide or reorder text are spelled out, so that what is read is what runs. */
export const spelledOut = (text: string): string =>
  text.replace(/[\u200b\u202a-\u202e\u2066-\u2069]/g, (hidden) => `\\u${hidden.charCodeAt(0).toString(16)}`)

export const Arguments = ({ input }: Pick<P.DeferredCall, "input">) => (
  <pre class="plain">{spelledOut(JSON.stringify(input, null, 2))}</pre>
)

export const Approval = ({ call }: { call: P.DeferredCall }) => {
  const [reason, setReason] = useSaved(`answers:${call.id}`)
  const decide = (approved: boolean) => async () => {
    await client.decide(call.id, { approved, by: "keelson console", reason: reason.trim() || undefined })
    setReason("")
  }
  return (
    <>
      <p>
        {call.sessionID === call.rootID ? "The agent" : "A subagent"} wants to call <code>{call.tool}</code>:
      </p>
      <Arguments input={call.input} />
      {call.expiresAt !== undefined && <p class="muted">The request expires on {dateAndTime(call.expiresAt)}.</p>}
      <input
        aria-label="Reason"
        placeholder="Your reason (optional)"
        value={reason}
        onInput={(event) => setReason(event.currentTarget.value)}
      />
      <div class="actions">
        <Action class="danger" run={decide(false)}>
          Refuse
        </Action>
        <Action class="primary" run={decide(true)}>
          Approve
        </Action>
      </div>
    </>
  )
}

export const OutsideCalls = ({ id }: { id: string }) => {
  const calls = useClient((state) => state.calls).filter((call) => call.rootID === id || call.sessionID === id)
  if (calls.length === 0) return null
  return (
    <section class="queue" aria-label="Outside calls">
      <h2>Waiting for a result from outside · {calls.length}</h2>
      <ol>
        {calls.map((call) => (
          <li key={call.id}>
            <span class="clipped">
              {call.tool} {JSON.stringify(call.input)}
            </span>
          </li>
        ))}
      </ol>
    </section>
  )
}
