/** Going back in a session: undo and redo, editing a sent prompt, and asking for the last reply again. */
import { Cancelled, inPlainWords, replaceWithDraft, undoneLabel } from "keelson/client"
import type * as P from "keelson/protocol"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import { isComposing } from "../deliberate.js"
import { load, useSaved } from "../saved.js"
import { chosenModels, restoreDraft } from "../session/draft.js"
import { readEdit, warn } from "../session/sending.js"
import { redo } from "../session/undo.js"
import { client, useClient, useLoaded } from "../store.js"
import { Action } from "../widgets/action.js"
import { Icon } from "../widgets/icon.js"
import { review } from "../session/review.js"

/** A refusal stays beside the control that met it, until the next try. */
export const useRefusal = () => {
  const [reason, setReason] = useState<string>()
  const run = (action: () => Promise<unknown>) => () => {
    setReason(undefined)
    return action().catch((error) => error instanceof Cancelled || setReason(inPlainWords(error)))
  }
  const refusal = reason && (
    <p class="refusal" role="alert">
      {reason}
    </p>
  )
  return { run, refusal }
}

const infoOf = (id: string) => client.getSnapshot().sessions?.find((session) => session.id === id)

/** What the composer's pickers show. */
const picked = (id: string) => ({
  agent: document.querySelector<HTMLSelectElement>('.composer [aria-label="Agent"]')?.value || undefined,
  model: chosenModels.get(id),
})

export const retry = ({ sessionID, summary }: P.AssistantInfo): Promise<unknown> =>
  summary ? client.compact(sessionID) : client.retry(sessionID, picked(sessionID))

export const Undone = ({ id, messageID }: { id: string; messageID: string }) => {
  const { run, refusal } = useRefusal()
  const label = useClient((state) => undoneLabel(state.views.get(id)))
  // The transcript no longer has the prompt, but the timeline does, whichever window took it back.
  const { value: entries } = useLoaded(() => client.timeline(id))
  const prompt = entries
    ?.filter((entry) => entry._tag === "Input")
    .find(({ outcome }) => outcome.messageID === messageID)
  return (
    <section class="callout accent undone" aria-label={label}>
      <strong>{label}</strong>
      {prompt?.text && <q class="clipped">{prompt.text}</q>}
      <p class="muted">
        The prompt and all that followed it were taken back. You can redo until you send another prompt.
      </p>
      <Action run={run(() => redo(id))}>Redo</Action>
      {refusal}
    </section>
  )
}

export const Regenerate = ({ id }: { id: string }) => {
  const { run, refusal } = useRefusal()
  return (
    <div class="regenerate">
      <Action class="quiet" run={run(() => client.regenerate(id, { ...picked(id), choose: review }))}>
        <Icon name="again" /> Regenerate
      </Action>
      {refusal}
    </div>
  )
}

export const rewriteKey = ({ id }: P.MessageInfo): string => `rewrite:${id}`

const isGone = ({ sessionID, id }: P.MessageInfo): boolean => {
  const view = client.getSnapshot().views.get(sessionID)
  return view?.type === "ready" && !view.messages.some(({ info }) => info.id === id)
}

/** What is typed outlives a refusal and a reload. If the prompt itself is taken back, it moves to the composer. */
export const PromptEditor = ({ info, close }: { info: P.MessageInfo; close: () => void }) => {
  const [text, setText] = useSaved(rewriteKey(info))
  const { run, refusal } = useRefusal()
  const field = useRef<HTMLTextAreaElement>(null)
  const sending = useRef(false)
  const end = () => {
    setText("")
    close()
  }
  const rescue = () => {
    const typed = load(rewriteKey(info))
    if (sending.current || typed === "" || !isGone(info)) return
    restoreDraft(info.sessionID, { text: typed })
    setText("")
  }
  useLayoutEffect(() => {
    field.current?.focus()
    return rescue
  }, [])
  const send = async () => {
    sending.current = true
    try {
      const { sessionID, id: messageID } = info
      const options = { ...picked(sessionID), messageID, choose: review, warn, directory: infoOf(sessionID)?.directory }
      await replaceWithDraft(client, sessionID, await readEdit(text), options)
      end()
    } finally {
      sending.current = false
      rescue()
    }
  }
  const onKey = (event: KeyboardEvent) => {
    if (isComposing(event)) return
    // Escape is spent here, so that it stops no run. It discards nothing: that takes Cancel.
    if (event.key === "Escape") event.preventDefault()
    if (event.key !== "Enter" || event.shiftKey || matchMedia("(pointer: coarse)").matches) return
    event.preventDefault()
    field.current?.form?.querySelector<HTMLElement>('[type="submit"]')?.click()
  }
  return (
    <form class="rewrite" onKeyDown={(event) => event.target === field.current && onKey(event)}>
      <textarea
        ref={field}
        aria-label="Edited prompt"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <p class="muted">Sending takes back all that followed this prompt. Any changes to files are listed first.</p>
      {refusal}
      <div class="actions">
        <button type="button" onClick={end}>
          Cancel
        </button>
        <Action class="primary" submits run={run(send)}>
          Send again
        </Action>
      </div>
    </form>
  )
}
