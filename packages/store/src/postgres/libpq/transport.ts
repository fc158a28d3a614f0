/**
 * The stream under the driver, which by itself can neither fall back between TLS and plain text as libpq does, nor run
 * a statement on each new connection. Settings need one, because PgBouncer refuses them in the start-up packet.
 */
import { once } from "node:events"
import * as Net from "node:net"
import { Duplex } from "node:stream"
import * as Tls from "node:tls"
import { encodeSslRequest } from "@effect/sql-pg/PgProtocol"
import type { Ways } from "./tls.js"

export interface Route {
  readonly address: Net.NetConnectOpts
  readonly ways: Ways
}

const tag = { error: 0x45, ready: 0x5a, tls: 0x53, noTls: 0x4e } as const
const longestGreeting = 2 ** 20

const queryMessage = (sql: string) => {
  const message = Buffer.from(`Q\0\0\0\0${sql}\0`)
  message.writeUInt32BE(message.length - 1, 1)
  return message
}

export class Transport extends Duplex {
  readonly #route: Route
  #setup: string
  #socket: Net.Socket | undefined
  /** The driver's first packet, kept to be sent again by the next way. */
  #opening: Buffer | undefined
  #phase: "unanswered" | "signing in" | "setting up" | "open" = "unanswered"
  #unread: Buffer = Buffer.alloc(0)
  /** Why each way so far has failed. */
  readonly #failures: Array<string> = []

  /** The driver sees the connection as ready only once the SQL of `setup` has run. */
  constructor(route: Route, setup: string) {
    super({ allowHalfOpen: false })
    this.#route = route
    this.#setup = setup
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void) {
    if (this.#opening) this.#socket?.write(chunk)
    else this.#dial((this.#opening = chunk))
    done()
  }

  override _read() {
    if (this.#phase === "open") this.#socket?.resume()
  }

  override _final(done: () => void) {
    this.#socket?.end()
    done()
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void) {
    this.#socket?.destroy()
    done(error)
  }

  #dial(opening: Buffer) {
    this.#connect(opening).catch((error: Error) => this.destroy(error))
  }

  async #connect(opening: Buffer) {
    const way = this.#route.ways[this.#failures.length] ?? "plain"
    let socket = this.#adopt(Net.connect(this.#route.address).setNoDelay())
    await once(socket, "connect")
    if (way !== "plain") {
      socket.write(encodeSslRequest())
      const [answer]: Array<Buffer> = await once(socket, "data")
      if (answer?.length !== 1 || (answer[0] !== tag.tls && answer[0] !== tag.noTls))
        throw new Error("the server gave no valid answer to the request for TLS")
      if (answer[0] === tag.noTls) return this.#giveWay("the server does not support TLS")
      socket = this.#adopt(Tls.connect({ ...way, socket }))
      const secured = socket.removeAllListeners("error").on("error", (error) => {
        if (this.#socket === secured) this.#giveWay(`TLS failed: ${error.message}`)
      })
      await new Promise((resolve) => secured.once("secureConnect", resolve))
    }
    socket.on("data", (chunk: Buffer) => this.#receive(chunk))
    socket.write(opening)
  }

  #adopt(socket: Net.Socket) {
    this.#socket = socket
    socket.on("error", (error) => this.#socket === socket && this.destroy(error))
    socket.on("close", () => this.#socket === socket && this.destroy())
    return socket
  }

  #giveWay(why: string) {
    const failed = this.#socket
    this.#socket = undefined
    failed?.destroy()
    this.#failures.push(why)
    const another = this.#phase === "unanswered" && this.#failures.length < this.#route.ways.length
    if (another && this.#opening && !this.destroyed) this.#dial(this.#opening)
    else this.destroy(new Error([...new Set(this.#failures)].join("; ")))
  }

  #receive(chunk: Buffer) {
    if (this.#phase === "open") {
      if (!this.push(chunk)) this.#socket?.pause()
      return
    }
    this.#unread = Buffer.concat([this.#unread, chunk])
    while (this.#unread.length >= 5) {
      const length = 1 + this.#unread.readUInt32BE(1)
      if (length > longestGreeting) return void this.destroy(new Error("the server does not speak PostgreSQL"))
      if (this.#unread.length < length) return
      const message = this.#unread.subarray(0, length)
      this.#unread = this.#unread.subarray(length)
      this.#greet(message)
    }
  }

  #greet(message: Buffer) {
    if (this.#phase === "unanswered") {
      // 28000 is a refusal by pg_hba.conf, which may have a line for the other way. PgBouncer says 08P01.
      const refusal = message[0] === tag.error && /\0C(?:28000|08P01)\0M([^\0]*)/.exec(message.toString())?.[1]
      if (refusal && this.#route.ways.length > 1) return this.#giveWay(refusal)
      this.#phase = "signing in"
    }
    if (message[0] === tag.ready && this.#setup) {
      this.#socket?.write(queryMessage(this.#setup))
      this.#setup = ""
      this.#phase = "setting up"
      return
    }
    if (message[0] === tag.ready) this.#phase = "open"
    if (this.#phase !== "setting up" || message[0] === tag.error) this.push(message)
  }
}
