/** The frame: the list of sessions beside whatever the route names. */
import { waitingRequests } from "keelson/client"
import { useEffect, useLayoutEffect, useState } from "preact/hooks"
import { titleOf } from "../format.js"
import { useRoute } from "../route.js"
import { SessionPage } from "./session-page.js"
import { client, useClient, useLoaded } from "../store.js"
import { IconButton } from "../widgets/icon.js"
import { Countdown } from "../widgets/time.js"
import { phone, Toasts } from "../widgets/toasts.js"
import { DeadEnd } from "./dead-end.js"
import { Home } from "./home.js"
import { announce } from "./notices.js"
import { OnCall } from "./on-call.js"
import { isListKey } from "./session-list.js"
import { Sidebar } from "./sidebar.js"

const Offline = () => {
  const connection = useClient((state) => state.connection)
  if (connection.type !== "reconnecting") return null
  if (connection.signedOut) {
    return (
      <p class="offline bad" role="alert">
        The server no longer takes this password. <button onClick={() => location.reload()}>Sign in again</button>
      </p>
    )
  }
  return (
    <p class="offline warn" role="status" title={connection.reason}>
      The server is out of reach. Trying again in <Countdown until={connection.next} />.
    </p>
  )
}

/** Ctrl+K leads to the list of sessions, and Escape leads back. */
const useListKeys = (setDrawer: (open: boolean) => void) => {
  const [visits, setVisits] = useState(0)
  useLayoutEffect(() => {
    const filter = visits > 0 ? document.querySelector<HTMLInputElement>(".session-list input") : null
    filter?.focus()
    filter?.select()
  }, [visits])
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (event.isComposing || document.querySelector("dialog[open]")) return
      if (isListKey(event)) {
        setDrawer(phone.matches)
        setVisits((count) => count + 1)
      } else if (event.key === "Escape" && document.querySelector('[data-drawer="true"], .sidebar:focus-within')) {
        setDrawer(false)
        document.querySelector<HTMLElement>(".composer textarea")?.focus()
      } else return
      event.preventDefault()
    }
    addEventListener("keydown", onKey, true)
    return () => removeEventListener("keydown", onKey, true)
  }, [])
}

export const App = () => {
  const route = useRoute()
  const current = route.type === "session" ? route.id : undefined
  const catalog = useLoaded(() => client.catalog()).value
  const [drawer, setDrawer] = useState(false)
  const info = useClient((state) => state.sessions?.find(({ id }) => id === current))
  const title = info && titleOf(info)
  const waiting = useClient((state) => waitingRequests(state).length)
  useListKeys(setDrawer)
  useEffect(() => client.onNotice(announce), [])
  useEffect(() => {
    document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${title ? `${title} · ` : ""}keelson`
  }, [title, waiting])
  return (
    <div class="app" data-drawer={drawer}>
      <IconButton icon="menu" label="Sessions" class="drawer-button" onClick={() => setDrawer(!drawer)} />
      <Sidebar current={current} onLeave={() => setDrawer(false)} />
      <div class="scrim" onClick={() => setDrawer(false)} />
      <main>
        <Offline />
        <Toasts />
        {route.type === "home" && <Home catalog={catalog} />}
        {route.type === "on-call" && <OnCall />}
        {route.type === "unknown" && <DeadEnd title="Page not found" reason="This address leads nowhere." />}
        {current !== undefined && <SessionPage key={current} id={current} catalog={catalog} />}
      </main>
    </div>
  )
}
