/** The page's one client, and hooks that read from it. */
import { type ClientState, connect, inPlainWords } from "keelson/client"
import { useSyncExternalStore } from "preact/compat"
import { useEffect, useState } from "preact/hooks"

// Built from the origin, since `fetch` refuses an address that holds a password.
export const client = connect({ url: location.origin + location.pathname.replace(/\/$/, ""), shared: "console" })

// The browser asks before it closes the only copy of a prompt.
addEventListener("beforeunload", (event) => {
  const all = Array.from(client.getSnapshot().submissions.values()).flat()
  if (all.some(({ status }) => status.type !== "accepted" && !status.saved)) event.preventDefault()
})

/** `select` must give the same value for the same state. */
export const useClient = <A>(select: (state: ClientState) => A): A =>
  useSyncExternalStore(client.subscribe, () => select(client.getSnapshot()))

export type Catalog = Awaited<ReturnType<typeof client.catalog>>

/** Loads again on each reconnect and whenever `version` changes, keeping the last value meanwhile. */
export const useLoaded = <A>(load: () => Promise<A>, version?: unknown): { value?: A; problem?: string } => {
  const live = useClient((state) => state.connection.type === "live")
  const [result, setResult] = useState<{ value?: A; problem?: string }>({})
  useEffect(() => {
    if (!live) return
    let wanted = true
    load().then(
      (value) => wanted && setResult({ value }),
      (error) => wanted && setResult((last) => ({ ...last, problem: inPlainWords(error) })),
    )
    return () => (wanted = false)
  }, [live, version])
  return result
}
