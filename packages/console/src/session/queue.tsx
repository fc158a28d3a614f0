/** Prompts that wait their turn or their time. */
import type * as P from "keelson/protocol"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import { dateAndTime, promptText } from "../format.js"
import { client } from "../store.js"
import { IconButton } from "../widgets/icon.js"
import { attempt } from "../widgets/toasts.js"

const Editor = ({ id, input, close }: { id: string; input: P.QueuedInput; close: () => void }) => {
  const [text, setText] = useState(promptText(input))
  const field = useRef<HTMLTextAreaElement>(null)
  useLayoutEffect(() => field.current?.focus(), [])
  const save = () => attempt(client.editQueued(id, input.messageID, text).then(close))
  const onKey = (event: KeyboardEvent) => {
    const action = event.key === "Escape" ? close : event.key === "Enter" && !event.shiftKey ? save : undefined
    if (action === undefined || event.isComposing) return
    event.preventDefault()
    action()
  }
  return (
    <div
      class="actions"
      onKeyDown={(event) => (event.key === "Escape" || event.target === field.current) && onKey(event)}
    >
      <textarea
        ref={field}
        aria-label="Queued prompt"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <button onClick={save}>Save</button>
      <button class="quiet" onClick={close}>
        Cancel
      </button>
    </div>
  )
}

export const Queue = ({ id, queue }: { id: string; queue: P.InputQueue }) => {
  // The editor outlives its row, so that words are not lost when the prompt is delivered in mid-edit.
  const [editing, setEditing] = useState<P.QueuedInput>()
  if (queue.inputs.length === 0 && !editing) return null
  return (
    <section class="queue" aria-label="Queue">
      <h2>
        Queued · {queue.inputs.length}
        {queue.held && " · held until your next prompt"}
      </h2>
      <ol>
        {queue.inputs.map((input) => (
          <li key={input.messageID}>
            <span class="clipped">{promptText(input)}</span>
            <IconButton icon="edit" label="Edit" onClick={() => setEditing(input)} />
            <IconButton icon="close" label="Withdraw" onClick={() => attempt(client.withdraw(id, input.messageID))} />
          </li>
        ))}
      </ol>
      {editing && <Editor key={editing.messageID} id={id} input={editing} close={() => setEditing(undefined)} />}
    </section>
  )
}

export const Scheduled = ({ id, inputs }: { id: string; inputs: ReadonlyArray<P.ScheduledInput> }) =>
  inputs.length === 0 ? null : (
    <section class="queue" aria-label="Scheduled">
      <h2>Scheduled · {inputs.length}</h2>
      <ol>
        {inputs.map((input) => (
          <li key={input.messageID}>
            <span class="clipped">
              <time class="muted">{dateAndTime(input.at)}</time> {promptText(input)}
            </span>
            <IconButton icon="close" label="Withdraw" onClick={() => attempt(client.withdraw(id, input.messageID))} />
          </li>
        ))}
      </ol>
    </section>
  )
