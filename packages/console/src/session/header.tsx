/** A session's title, status and totals, and the dialog that manages it. */
import type * as P from "keelson/protocol"
import { useState } from "preact/hooks"
import { count } from "../format.js"
import { go, home, linkTo } from "../route.js"
import { save } from "../saved.js"
import { client } from "../store.js"
import { StatusBadge } from "../widgets/badges.js"
import { Dialog } from "../widgets/dialog.js"
import { IconButton } from "../widgets/icon.js"
import { attempt } from "../widgets/toasts.js"

const Manage = ({ id, info, close }: { id: string; info: P.SessionInfo | undefined; close: () => void }) => {
  const [title, setTitle] = useState(info?.title ?? "")
  const [deleting, setDeleting] = useState(false)
  const rename = (event: Event) => {
    event.preventDefault()
    attempt(client.rename(id, title).then(close))
  }
  const compact = () => {
    attempt(client.compact(id))
    close()
  }
  const remove = async () => {
    await client.remove(id)
    save(`draft:${id}`, "")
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
      <div class="actions">
        <button onClick={() => attempt(client.fork(id).then((fork) => go(linkTo(fork.id))))}>Fork</button>
        <button onClick={compact}>Compact</button>
        <button class="danger" onClick={() => (deleting ? attempt(remove()) : setDeleting(true))}>
          {deleting ? "Delete for good" : "Delete…"}
        </button>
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
