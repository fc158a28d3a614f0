/** One GET, to the very addresses that were checked. `fetch` would look the name up again, and could be told otherwise. */
import type { LookupAddress } from "node:dns"
import * as http from "node:http"
import * as https from "node:https"
import type { Readable } from "node:stream"
import { pipeline } from "node:stream"
import { createBrotliDecompress, createUnzip } from "node:zlib"
import { refusal } from "../define.js"
import { type Allowance, hostOf } from "./addresses.js"

const mostBytes = 5 * 1024 * 1024

export interface Network {
  readonly resolve: (host: string) => Promise<ReadonlyArray<LookupAddress>>
  readonly mayReach: Allowance
}

export const get = async (url: URL, accept: string, network: Network, signal: AbortSignal) => {
  const [first, ...others] = await network.resolve(hostOf(url))
  if (!first) throw refusal(`${url.hostname} has no address.`)
  const addresses = [first, ...others]
  if (!addresses.every(({ address }) => network.mayReach(url, address)))
    throw refusal(
      `${url.host} is a private or reserved address, so it was not fetched. The user can list it under webfetch.allowPrivate.`,
    )
  signal.throwIfAborted()
  const options: http.RequestOptions = {
    signal,
    // A shared agent could reuse a connection that was never checked, or go through a proxy.
    agent: false,
    headers: { accept, "accept-encoding": "gzip, br", "user-agent": "keelson" },
    lookup: (_host, { all }, done) => (all ? done(null, addresses) : done(null, first.address, first.family)),
  }
  return new Promise<http.IncomingMessage>((resolve, reject) => {
    const client = url.protocol === "https:" ? https : http
    // When several addresses fail, only the errors inside have a message.
    client
      .get(url, options, resolve)
      .on("error", (error) => reject(error instanceof AggregateError ? error.errors[0] : error))
  })
}

const decompressed = (response: http.IncomingMessage): Readable => {
  const coding = response.headers["content-encoding"]?.toLowerCase() || "identity"
  if (coding === "identity") return response
  if (!/^((x-)?gzip|deflate|br)$/.test(coding))
    throw refusal(`The answer has an unknown encoding: ${coding.slice(0, 40)}.`)
  // The reader of the last stream is given any failure.
  return pipeline(response, coding === "br" ? createBrotliDecompress() : createUnzip(), () => {})
}

export const readBody = async (response: http.IncomingMessage): Promise<Buffer> => {
  const chunks: Array<Buffer> = []
  let size = 0
  for await (const chunk of decompressed(response) as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > mostBytes) throw refusal(`The answer is over ${mostBytes} bytes, which is the limit.`)
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}
