/** Permission, question and approval dialogs. Closing one answers nothing: it waits above the composer. */
import { type WaitingRequest, waitingRequests } from "keelson/client"
import type * as P from "keelson/protocol"
import { useState } from "preact/hooks"
import { client, useClient } from "../store.js"
import { Dialog } from "../widgets/dialog.js"
import { Diff } from "../widgets/diff.js"
import { attempt } from "../widgets/toasts.js"
import { Approval } from "./deferred.js"

const Permission = ({ request }: { request: P.PermissionRequest }) => {
  const [reason, setReason] = useState("")
  const reply = (answer: P.PermissionReply, message?: string) =>
    attempt(client.replyPermission(request.id, answer, message))
  const { diff, command } = request.metadata
  return (
    <>
      <p>
        {request.sessionID === request.rootID ? "The agent" : "A subagent"} asks for <code>{request.permission}</code>:
      </p>
      <pre class="plain">{typeof command === "string" ? command : request.patterns.join("\n")}</pre>
      {typeof diff === "string" && <Diff patch={diff} />}
      {request.always.length > 0 && (
        <p class="muted">
          “Always” allows <code>{request.always.join(", ")}</code> from now on.
        </p>
      )}
      <input
        aria-label="Reason for rejecting"
        placeholder="If you reject it, say what to do instead (optional)"
        onInput={(event) => setReason(event.currentTarget.value)}
      />
      <div class="actions">
        <button class="danger" onClick={() => reply("reject", reason.trim() || undefined)}>
          Reject
        </button>
        {request.always.length > 0 && <button onClick={() => reply("always")}>Always allow</button>}
        <button class="primary" onClick={() => reply("once")}>
          Allow once
        </button>
      </div>
    </>
  )
}

const answersIn = (form: FormData, questions: ReadonlyArray<P.Question>): P.Answers =>
  questions.map(({ multiple }, index) => {
    const given = form
      .getAll(`q${index}`)
      .flatMap((value) => (typeof value === "string" && value.trim() ? [value] : []))
    // Typed words come last, and win over a single choice.
    return multiple ? given : given.slice(-1)
  })

const Questions = ({ request: { id, questions } }: { request: P.QuestionRequest }) => (
  <form
    onSubmit={(event) => {
      event.preventDefault()
      attempt(client.replyQuestion(id, answersIn(new FormData(event.currentTarget), questions)))
    }}
  >
    {questions.map(({ header, question, options, multiple }, index) => (
      <fieldset>
        <legend>
          <span class="badge idle">{header}</span> {question}
        </legend>
        {options.map(({ label, description }) => (
          <label class="option">
            {multiple ? (
              <input type="checkbox" name={`q${index}`} value={label} />
            ) : (
              <input type="radio" name={`q${index}`} value={label} />
            )}
            <span>
              {label} <small class="muted">{description}</small>
            </span>
          </label>
        ))}
        <input name={`q${index}`} aria-label={`Your own answer: ${header}`} placeholder="Or type your own answer" />
      </fieldset>
    ))}
    <div class="actions">
      <button type="button" onClick={() => attempt(client.rejectQuestion(id))}>
        Decline
      </button>
      <button class="primary">Answer</button>
    </div>
  </form>
)

const dialogFor = (request: WaitingRequest) => {
  if ("questions" in request) return { title: "The agent has a question", body: <Questions request={request} /> }
  if ("kind" in request) return { title: "Approval needed", body: <Approval call={request} /> }
  return { title: "Permission needed", body: <Permission request={request} /> }
}

export const Requests = ({ id }: { id: string }) => {
  const request = useClient((state) => waitingRequests(state, id)[0])
  const [putOff, setPutOff] = useState<string>()
  if (request === undefined) return null
  const { title, body } = dialogFor(request)
  return putOff === request.id ? (
    <button class="callout warn" onClick={() => setPutOff(undefined)}>
      <strong>{title}</strong> Review it
    </button>
  ) : (
    <Dialog key={request.id} title={title} onClose={() => setPutOff(request.id)}>
      {body}
    </Dialog>
  )
}
