/** Permission, question and approval dialogs. Closing one answers nothing: it waits above the composer. */
import { type WaitingRequest, waitingRequests } from "keelson/client"
import { useRef, useState } from "preact/hooks"
import { focusedField, isMidSentence } from "../deliberate.js"
import { useClient } from "../store.js"
import { Dialog } from "../widgets/dialog.js"
import { Approval } from "./deferred.js"
import { Permission } from "./permission.js"
import { Questions } from "./questions.js"

const dialogFor = (request: WaitingRequest) => {
  if ("questions" in request) return { title: "The agent has a question", body: <Questions request={request} /> }
  if ("kind" in request) return { title: "Approval needed", body: <Approval call={request} /> }
  return { title: "Permission needed", body: <Permission request={request} /> }
}

const Request = ({ request }: { request: WaitingRequest }) => {
  // Words in a dialog were the answer to the request before this one.
  const [open, setOpen] = useState(() => !isMidSentence() || Boolean(focusedField()?.closest("dialog")))
  const { title, body } = dialogFor(request)
  return open ? (
    <Dialog title={title} onClose={() => setOpen(false)}>
      {body}
    </Dialog>
  ) : (
    <div role="status">
      <button class="callout warn waiting" onClick={() => setOpen(true)}>
        <strong>{title}</strong> Review it
      </button>
    </div>
  )
}

export const Requests = ({ id }: { id: string }) => {
  // The one that is being read stays until it is answered, whatever arrives meanwhile.
  const shown = useRef<string | undefined>(undefined)
  const request = useClient((state) => {
    const waiting = waitingRequests(state, id)
    return waiting.find((each) => each.id === shown.current) ?? waiting[0]
  })
  shown.current = request?.id
  return request ? <Request key={request.id} request={request} /> : null
}
