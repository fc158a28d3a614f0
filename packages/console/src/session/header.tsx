/** A session's title, status and totals, and the dialog that manages it. */
import type * as P from "keelson/protocol"
import { useState } from "preact/hooks"
import { count } from "../format.js"
import { go, home, linkTo } from "../route.js"
import { save } from "../saved.js"
import { client } from "../store.js"
import { Action } from "../widgets/action.js"
import { StatusBadge } from "../widgets/badges.js"
import { Dialog } from "../widgets/dialog.js"
import { IconButton } from "../widgets/icon.js"
import { attempt } from "../widgets/toasts.js"
import { clearDraft } from "./draft.js"

const Manage = ({ id, info, close }: { id: string; info: P.SessionInfo | undefined; close: () => void }) => {
  const [title, setTitle] = useState(info?.title ?? "")
  const [deleting, setDeleting] = useState(false)
  const rename = (event: Event) => {
    event.preventDefault()
    attempt(client.rename(id, title).then(close))
  }
  const compact = () => {
    close()
    return client.compact(id)
  }
  const remove = async () => {
    await client.remove(id)
    clearDraft(id)
    save(`edits:${id}`, "")
    go(home)
  }
  return (
    <Dialog title="Manage session" onClose={close}>
      <form class="actions" onSubmit={rename}>
        <input aria-label="Title" required value={title} onInput={(event) => setTitle(event.currentTarget.value)} />
        <button>Rename</button>
      </form>
      <dl>
        <dt>Id</dt>
        <dd>{id}</dd>
        <dt>Directory</dt>
        <dd>{info?.directory ?? "none"}</dd>
      </dl>
      {deleting && <p role="alert">This deletes the session and its subagents' sessions. It cannot be undone.</p>}
      <div class="actions">
        {deleting ? (
          <button onClick={() => setDeleting(false)}>Keep it</button>
        ) : (
          <>
            <Action run={() => client.fork(id).then((fork) => go(linkTo(fork.id)))}>Fork</Action>
            <Action run={compact}>Compact</Action>
          </>
        )}
        <Action class="danger" subject={String(deleting)} run={deleting ? remove : async () => setDeleting(true)}>
          {deleting ? "Delete for good" : "Delete…"}
        </Action>
      </div>
    </Dialog>
  )
}

const totals = ({ tokens, cost }: P.SessionInfo): string => {
  const used = tokens.input + tokens.output + tokens.reasoning + tokens.cache.read + tokens.cache.write
  return [used > 0 && `${count(used)} tokens`, cost > 0 && `$${cost.toFixed(cost < 0.1 ? 3 : 2)}`]
    .filter(Boolean)
    .join(" · ")
}

export const Header = ({
  id,
  info,
  togglePanel,
}: {
  id: string
  info: P.SessionInfo | undefined
  togglePanel: () => void
}) => {
  const [managing, setManaging] = useState(false)
  return (
    <header class="bar">
      {info?.parentID && <a href={linkTo(info.parentID)}>Parent</a>}
      <h1 class="clipped">{info?.title ?? "Session"}</h1>
      <span role="status">
        <StatusBadge sessionID={id} />
      </span>
      <span class="totals">{info && totals(info)}</span>
      <IconButton icon="more" label="Manage session" onClick={() => setManaging(true)} />
      <IconButton icon="panel" label="Todos, changes and timeline" onClick={togglePanel} />
      {managing && <Manage id={id} info={info} close={() => setManaging(false)} />}
    </header>
  )
}
