/** Reads a request's body, bounded both as sent and once decompressed. */
import { promisify } from "node:util"
import * as zlib from "node:zlib"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { isFields } from "./json.js"

export class RequestRefused extends Data.TaggedError("RequestRefused")<{
  readonly status: number
  readonly message: string
}> {}

type Decompress = (bytes: Buffer, options: { maxOutputLength: number }) => Promise<Buffer>

const decompressors = new Map<string, Decompress>([
  ["identity", (bytes) => Promise.resolve(bytes)],
  ["gzip", promisify(zlib.gunzip)],
  ["deflate", promisify(zlib.inflate)],
  ["br", promisify(zlib.brotliDecompress)],
  ["zstd", (bytes, options) => promisify(zlib.zstdDecompress)(bytes, options)],
])

const collect = async (request: Request, limit: number) => {
  const chunks: Array<Uint8Array> = []
  let size = 0
  for await (const chunk of request.body ?? []) {
    size += chunk.length
    if (size > limit) return undefined
    chunks.push(chunk)
  }
  return Buffer.concat(chunks)
}

export const readBody = Effect.fnUntraced(function* (request: Request, limit: number) {
  const encoding = request.headers.get("content-encoding")?.toLowerCase() ?? "identity"
  const decompress = decompressors.get(encoding)
  if (!decompress) return yield* new RequestRefused({ status: 415, message: `Unknown content encoding "${encoding}"` })
  const tooLarge = new RequestRefused({ status: 413, message: `The request is larger than ${limit} bytes` })
  const body = yield* Effect.tryPromise({
    try: () => collect(request, limit).then((sent) => sent && decompress(sent, { maxOutputLength: limit })),
    catch: (error) =>
      isFields(error) && error.code === "ERR_BUFFER_TOO_LARGE"
        ? tooLarge
        : new RequestRefused({ status: 400, message: `The body cannot be read in the encoding "${encoding}"` }),
  })
  return body ?? (yield* tooLarge)
})
