/** Serves the console. Its files load on first request, so that a server which nobody looks at pays nothing. */
import { createHash } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { HttpServerRequest } from "effect/http/HttpServerRequest"
import * as Response from "effect/http/HttpServerResponse"
import type { Pages } from "keelson/server"
import { type ConsoleFile, loadConsoleFile } from "./console-files.js"

const policy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "connect-src 'self'",
  "img-src 'self' data:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
]

const guarded = {
  "content-security-policy": policy.join("; "),
  "x-frame-options": "DENY",
  "x-content-type-options": "nosniff",
  "referrer-policy": "same-origin",
  "cache-control": "private, no-cache",
}

const page = Effect.fnUntraced(function* (contentType: string, name: ConsoleFile) {
  const prepare = Effect.promise(async () => {
    const bytes = await loadConsoleFile(name)
    const headers = { ...guarded, etag: `"${createHash("sha256").update(bytes).digest("base64url")}"` }
    return { bytes, headers }
  })
  const prepared = yield* Effect.cachedWithTTL(prepare, (exit) => (Exit.isSuccess(exit) ? Infinity : 0))
  return HttpServerRequest.use((request) =>
    Effect.map(prepared, ({ bytes, headers }) =>
      request.headers["if-none-match"] === headers.etag
        ? Response.empty({ status: 304, headers })
        : Response.uint8Array(bytes, { contentType: `${contentType}; charset=utf-8`, headers }),
    ),
  )
})

export const consolePages: Effect.Effect<Pages> = Effect.all({
  "/": page("text/html", "index.html"),
  "/console/icon.svg": page("image/svg+xml", "icon.svg"),
  "/console/main.js": page("text/javascript", "main.js"),
  "/console/main.css": page("text/css", "main.css"),
})
