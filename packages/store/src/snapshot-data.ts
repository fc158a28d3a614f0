/** A snapshot as the bytes that every SQL journal stores. gzip works off the main thread, and its checksum finds damage. */
import { promisify } from "node:util"
import { constants, gunzipSync, gzip } from "node:zlib"
import * as Effect from "effect/Effect"
import * as Result from "effect/Result"

const compress = promisify(gzip)

export const packSnapshot = (text: string): Effect.Effect<Uint8Array> =>
  Effect.promise(() => compress(text, { level: constants.Z_BEST_SPEED }))

export const unpackSnapshot = (row: { readonly data: Uint8Array } | undefined): string | undefined =>
  row && Result.getOrUndefined(Result.try(() => gunzipSync(row.data).toString()))
