/** Sessions with their status and subagents, the connection, and preferences. */
import type * as P from "keelson/protocol"
import { useLayoutEffect, useState } from "preact/hooks"
import { age } from "../format.js"
import { home, linkTo } from "../route.js"
import { useSaved } from "../saved.js"
import { client, useClient } from "../store.js"
import { StatusBadge } from "../widgets/badges.js"
import { Icon, IconButton } from "../widgets/icon.js"
import { useNow } from "../widgets/time.js"
import { attempt } from "../widgets/toasts.js"
import { notificationPermission } from "./notices.js"

const connections = {
  connecting: ["Connecting", "idle"],
  live: ["Live", "good"],
  reconnecting: ["Reconnecting", "warn pulsing"],
} as const

const Footer = () => {
  const [label, tone] = connections[useClient((state) => state.connection.type)]
  const [permission, setPermission] = useState(notificationPermission)
  const [theme, setTheme] = useSaved("theme")
  useLayoutEffect(() => void (document.documentElement.dataset.theme = theme), [theme])
  // Choosing the system's own theme goes back to following it.
  const switchTheme = () => {
    const systemIsDark = matchMedia("(prefers-color-scheme: dark)").matches
    const wantsDark = theme === "" ? !systemIsDark : theme === "light"
    setTheme(wantsDark === systemIsDark ? "" : wantsDark ? "dark" : "light")
  }
  return (
    <footer>
      <span class={`status ${tone}`} role="status">
        {label}
      </span>
      {permission === "default" && (
        <IconButton
          icon="bell"
          label="Turn on desktop notifications"
          onClick={() => attempt(Notification.requestPermission().then(setPermission))}
        />
      )}
      <IconButton icon="theme" label="Switch between light and dark" onClick={switchTheme} />
    </footer>
  )
}

export const Sidebar = ({ current, onLeave }: { current: string | undefined; onLeave: () => void }) => {
  const sessions = useClient((state) => state.sessions)
  const hasMore = useClient((state) => state.hasMoreSessions)
  const [filter, setFilter] = useState("")
  const now = useNow(30_000)
  const matching = (sessions ?? []).filter(({ title }) => title.toLowerCase().includes(filter.toLowerCase()))
  const listed = new Set(matching.map(({ id }) => id))
  const families = Map.groupBy(matching, ({ parentID = "" }) => (listed.has(parentID) ? parentID : ""))
  const list = (members: ReadonlyArray<P.SessionInfo> | undefined) =>
    members && (
      <ul>
        {members.map(({ id, title, time }) => (
          <li key={id}>
            <a href={linkTo(id)} title={title} aria-current={id === current && "page"} onClick={onLeave}>
              <StatusBadge sessionID={id} />
              <span class="clipped">{title}</span>
              <time>{age(now - time.updated)}</time>
            </a>
            {list(families.get(id))}
          </li>
        ))}
      </ul>
    )
  return (
    <div class="sidebar">
      <p class="brand">
        <img src="console/icon.svg" alt="" /> keelson
      </p>
      <a class="button" href={home} onClick={onLeave}>
        <Icon name="plus" /> New session
      </a>
      <input
        type="search"
        placeholder="Filter sessions"
        aria-label="Filter sessions"
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      <nav aria-label="Sessions">
        {list(families.get("")) ??
          (sessions && <p class="empty">{filter ? "No title matches." : "No sessions yet."}</p>)}
        {hasMore && (
          <button class="quiet" onClick={() => attempt(client.loadMoreSessions())}>
            Show older sessions
          </button>
        )}
      </nav>
      <Footer />
    </div>
  )
}
