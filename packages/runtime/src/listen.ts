/** Serves a fetch handler on a port. Neither silence nor a body's size is limited here: the handler decides both. */

export interface Address {
  readonly hostname: string
  /** With 0 the system picks one. */
  readonly port: number
}

export interface Listening {
  /** Such as `http://127.0.0.1:4096`. */
  readonly origin: string
  /** Ends open connections too, because event streams never end by themselves. */
  readonly stop: () => Promise<void>
}

export type Handler = (request: Request) => Response | Promise<Response>

/** Rejects with the system's error if it cannot bind. */
export const listen = async (address: Address, handler: Handler): Promise<Listening> => {
  if (process.versions.bun === undefined) return (await import("./listen-on-node.js")).listenOnNode(address, handler)
  const server = Bun.serve({
    ...address,
    fetch: handler,
    development: false,
    reusePort: false,
    idleTimeout: 0,
    maxRequestBodySize: Number.MAX_SAFE_INTEGER,
  })
  return { origin: server.url.origin, stop: () => server.stop(true) }
}
