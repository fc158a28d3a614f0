/** Prompts that the server does not have yet. */
import type { Submission } from "keelson/client"
import { promptText } from "../format.js"
import { client, useClient } from "../store.js"
import { attempt } from "../widgets/toasts.js"
import { restoreDraft } from "./draft.js"

const Refused = ({ id, submission }: { id: string; submission: Submission }) => {
  const { status, messageID, draft } = submission
  if (status.type !== "refused") return null
  const dismiss = () => client.dismiss(id, messageID)
  const takeBack = () => {
    restoreDraft(id, draft)
    dismiss()
  }
  return (
    <section class="callout bad" role="alert">
      <strong>Refused: {status.problem.message}</strong>
      <p class="plain excerpt">{promptText(draft)}</p>
      <div class="actions">
        <button onClick={() => attempt(client.resend(id, messageID))}>Send again</button>
        <button onClick={takeBack}>Edit</button>
        <button class="quiet" onClick={dismiss}>
          Discard
        </button>
      </div>
    </section>
  )
}

export const Unsent = ({ id }: { id: string }) => (
  <>
    {useClient((state) => state.submissions.get(id))?.map((submission) => (
      <Refused key={submission.messageID} id={id} submission={submission} />
    ))}
  </>
)
