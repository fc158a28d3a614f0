/** A TCP relay to a test's own database, which can go silent as a pulled cable does: nothing passes, and nothing closes. */
import { once } from "node:events"
import { type AddressInfo, connect, createServer, type Socket } from "node:net"
import { onTestFinished } from "vitest"

export const makeCable = async (database: string) => {
  const url = new URL(database)
  const port = Number(url.port)
  const sockets = new Set<Socket & { lost?: boolean }>()
  let held: Array<() => void> | undefined
  const pass = (action) => (held ? held.push(action) : action())

  const join = (from, to) => {
    sockets.add(from)
    from.on("data", (bytes) => pass(() => from.lost || to.write(bytes)))
    from.on("error", () => {})
    from.on("close", () => pass(() => from.lost || to.end()))
  }
  const server = createServer({ allowHalfOpen: false, noDelay: true }, (near) => {
    const far = connect({ port, host: "127.0.0.1", noDelay: true })
    join(near, far)
    join(far, near)
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => {
    server.close()
    for (const socket of sockets) socket.destroy()
  })
  url.port = String((server.address() as AddressInfo).port)
  return {
    url: url.href,
    pull: () => void (held = []),
    /** Whatever was sent meanwhile arrives late. */
    plug: () => {
      const late = held ?? []
      held = undefined
      for (const action of late) action()
    },
    /** As after a failover: new connections work, and the old ones never answer again. */
    reroute: () => sockets.forEach((socket) => (socket.lost = true)),
  }
}
