/** Prompts that the server does not have yet: refused, held behind one that was, or waiting for the server. */
import { draftFor, inPlainWords, type Submission } from "keelson/client"
import type * as P from "keelson/protocol"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import { isWritten, writtenText } from "../format.js"
import { client, useClient } from "../store.js"
import { Action } from "../widgets/action.js"
import { Icon } from "../widgets/icon.js"
import { restoreDraft } from "./draft.js"
import { follow } from "./sending.js"
import { partsOfEdit } from "./sending.js"

export const isUnsent = ({ status }: Submission): boolean =>
  status.type === "refused" || (status.type === "pending" && status.waitsFor !== undefined)

/** Its session has no page to show it on. */
const isStranded = ({ status }: Submission): boolean =>
  status.type === "refused" && ["SessionNotFound", "OtherServer"].includes(status.problem.tag)

const summaryOf = (draft: P.Prompt): string => {
  const files = (draft.parts ?? []).flatMap((part) => (part.type === "file" ? `[${part.filename ?? part.mime}]` : []))
  return [writtenText(draft), ...files].join(" ").trim()
}

const discard = async ({ sessionID, messageID }: Submission) => client.dismiss(sessionID, messageID)

const resend = async ({ sessionID, messageID }: Submission, edited?: P.Prompt) => {
  const sent = client.resend(sessionID, messageID, edited)
  if (sessionID === "") void follow(sent)
}

/** Edits in place, since a prompt taken back to the composer would fall behind those that it holds. */
const Editor = ({ submission, close }: { submission: Submission; close: () => void }) => {
  const { draft } = submission
  const [text, setText] = useState(writtenText(draft))
  const field = useRef<HTMLTextAreaElement>(null)
  useLayoutEffect(() => field.current?.focus(), [])
  const again = async () => {
    const parts = await partsOfEdit(submission.sessionID, text, draft.parts?.filter((part) => !isWritten(part)) ?? [])
    await resend(submission, { ...draft, text, parts })
    close()
  }
  return (
    <div class="actions editor" onKeyDown={(event) => event.key === "Escape" && event.preventDefault()}>
      <textarea
        ref={field}
        aria-label="Refused prompt"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <Action disabled={text.trim() === ""} run={again}>
        Send again
      </Action>
      <button class="quiet" onClick={close}>
        Cancel
      </button>
    </div>
  )
}

const Refused = (props: { submission: Submission; reason: string; takeBack: (() => void) | undefined }) => {
  const { submission, reason, takeBack } = props
  const [editing, setEditing] = useState(false)
  return (
    <section class="callout bad" role="alert">
      <strong>Refused: {reason}</strong>
      {editing ? (
        <Editor submission={submission} close={() => setEditing(false)} />
      ) : (
        <>
          <p class="plain excerpt">{summaryOf(submission.draft)}</p>
          <div class="actions">
            <Action run={() => resend(submission)}>Send again</Action>
            <button onClick={takeBack ?? (() => setEditing(true))}>Edit</button>
            <Action class="quiet" run={() => discard(submission)}>
              Discard
            </Action>
          </div>
        </>
      )}
    </section>
  )
}

const Waiting = ({ title, submissions }: { title: string; submissions: ReadonlyArray<Submission> }) => (
  <section class="queue" aria-label="Not sent">
    <h2>
      Not sent · {submissions.length} · {title}
    </h2>
    <ol>
      {submissions.map((submission, index) => (
        <li key={submission.messageID}>
          <span class="clipped">{summaryOf(submission.draft)}</span>
          <Action class="quiet square" label="Discard" subject={String(index)} run={() => discard(submission)}>
            <Icon name="close" />
          </Action>
        </li>
      ))}
    </ol>
  </section>
)

/** One session's unsent prompts. `composer` is where one goes to be edited. */
const Line = ({ line, composer }: { line: ReadonlyArray<Submission>; composer: string }) => {
  const waiting = line.filter(({ status }) => status.type === "pending")
  const [saveProblem] = line.flatMap(({ status }) => (status.type === "accepted" ? [] : (status.saveProblem ?? [])))
  // Until the browser has stored a prompt, the page promises nothing about it.
  const isSaving = waiting.some(({ status }) => status.type === "pending" && !status.saved && !status.saveProblem)
  const plan =
    waiting.length < line.length
      ? "held until the refused prompt is sent again or discarded"
      : "will go in order when the server is back"
  const takeBack = (submission: Submission) => () => {
    restoreDraft(composer, { ...submission.draft, text: draftFor(submission.draft) })
    void discard(submission)
  }
  return (
    <div class="unsent">
      {line.map(
        (submission) =>
          submission.status.type === "refused" && (
            <Refused
              key={submission.messageID}
              submission={submission}
              reason={inPlainWords(submission.status.problem)}
              takeBack={line.length === 1 || isStranded(submission) ? takeBack(submission) : undefined}
            />
          ),
      )}
      {waiting.length > 0 && (
        <Waiting submissions={waiting} title={isSaving ? "saving, so keep this window open" : plan} />
      )}
      {saveProblem && (
        <p class="callout warn" role="alert">
          <strong>{saveProblem}.</strong> Keep this window open, or what has not been sent will be lost.
        </p>
      )}
    </div>
  )
}

/** The start page, whose id is "", also shows prompts whose session is gone. */
export const Unsent = ({ id }: { id: string }) => (
  <>
    {Array.from(
      useClient((state) => state.submissions),
      ([sessionID, all]) => {
        const line = all.filter(isUnsent)
        const belongs = sessionID === id || (id === "" && line.some(isStranded))
        return belongs && line.length > 0 && <Line key={sessionID} line={line} composer={id} />
      },
    )}
  </>
)
