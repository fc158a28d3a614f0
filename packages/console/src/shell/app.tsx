/** The frame: the list of sessions beside whatever the route names. */
import { waitingRequests } from "keelson/client"
import { useEffect, useState } from "preact/hooks"
import { useRoute } from "../route.js"
import { SessionPage } from "../session/page.js"
import { client, useClient, useLoaded } from "../store.js"
import { IconButton } from "../widgets/icon.js"
import { Countdown } from "../widgets/time.js"
import { Toasts } from "../widgets/toasts.js"
import { DeadEnd } from "./dead-end.js"
import { Home } from "./home.js"
import { announce } from "./notices.js"
import { Sidebar } from "./sidebar.js"

const Offline = () => {
  const connection = useClient((state) => state.connection)
  if (connection.type !== "reconnecting") return null
  return (
    <p class="offline warn" role="status" title={connection.reason}>
      The server is out of reach. Trying again in <Countdown until={connection.next} />.
    </p>
  )
}

export const App = () => {
  const route = useRoute()
  const current = route.type === "session" ? route.id : undefined
  const catalog = useLoaded(() => client.catalog()).value
  const [drawer, setDrawer] = useState(false)
  const title = useClient((state) => state.sessions?.find(({ id }) => id === current)?.title)
  const waiting = useClient((state) => waitingRequests(state).length)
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
        {route.type === "home" && <Home catalog={catalog} />}
        {route.type === "unknown" && <DeadEnd title="Page not found" reason="This address leads nowhere." />}
        {current !== undefined && <SessionPage key={current} id={current} catalog={catalog} />}
      </main>
      <Toasts />
    </div>
  )
}
