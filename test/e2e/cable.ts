/** A TCP relay to a test's own database, which can go silent as a pulled cable does: nothing passes, and nothing closes. */
import { once } from "node:events"
import { type AddressInfo, connect, createServer, type Socket } from "node:net"
import { onTestFinished } from "vitest"

type End = Socket & { lost?: boolean }

/** With `records` off it keeps no rows or notices, which a long run has no room for. */
export const openCable = async (database: string, { records = true } = {}) => {
  const url = new URL(database)
  const port = Number(url.port)
  const sockets = new Set<End>()
  let held: Array<() => void> | undefined
  const pass = (action: () => void) => (held ? held.push(action) : action())

  const join = (from: End, to: End) => {
    sockets.add(from)
    from.on("data", (bytes) => pass(() => from.lost || to.write(bytes)))
    from.on("error", () => {})
    from.on("close", () => pass(() => from.lost || to.end()))
  }
  const rows: Array<string> = []
  const notices: Array<string> = []
  /** Each message of the server is a letter, a length and a body. Its refusal of TLS is a bare letter. */
  const noteRows = (far: End) => {
    let [rest, first] = [Buffer.alloc(0), true]
    far.on("data", (bytes: Buffer) => {
      rest = first && bytes.length === 1 ? rest : Buffer.concat([rest, bytes])
      first = false
      for (let end; rest.length >= 5 && rest.length >= (end = 1 + rest.readInt32BE(1)); rest = rest.subarray(end)) {
        const kind = { D: rows, A: notices }[rest.toString("latin1", 0, 1)]
        kind?.push(rest.toString("utf8", 5, end))
      }
    })
  }
  const server = createServer({ allowHalfOpen: false, noDelay: true }, (near) => {
    const far = connect({ port, host: "127.0.0.1", noDelay: true })
    join(near, far)
    join(far, near)
    if (records) noteRows(far)
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  url.port = String((server.address() as AddressInfo).port)
  return {
    url: url.href,
    /** Every row that the database has sent. */
    rows,
    /** Every notification that it has sent. */
    notices,
    pull: () => void (held = []),
    /** Whatever was sent meanwhile arrives late. */
    plug: () => {
      const late = held ?? []
      held = undefined
      for (const action of late) action()
    },
    /** As after a failover: new connections work, and the old ones never answer again. */
    reroute: () => sockets.forEach((socket) => (socket.lost = true)),
    dispose: async () => {
      server.close()
      for (const socket of sockets) socket.destroy()
    },
  }
}

/** A cable that lasts as long as the test. */
export const makeCable = async (...options: Parameters<typeof openCable>) => {
  const cable = await openCable(...options)
  onTestFinished(cable.dispose)
  return cable
}
