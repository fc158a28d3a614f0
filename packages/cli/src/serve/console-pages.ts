/** The console's files. They are bundled on first request, so that a server which nobody looks at pays nothing. */
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { HttpServerRequest } from "effect/http/HttpServerRequest"
import * as Response from "effect/http/HttpServerResponse"
import type { Pages } from "keelson/server"
import { packageFile } from "../package-file.js"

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

const sourceOf = (name: string): string => packageFile(`packages/console/src/${name}`)

const read = (name: string) => async (): Promise<Blob> => Bun.file(sourceOf(name))

const bundle = (name: string) => async (): Promise<Blob> => {
  const { outputs } = await Bun.build({
    entrypoints: [sourceOf(name)],
    target: "browser",
    minify: true,
    // This condition leads to keelson's sources, which a fresh clone has as well as an installed package.
    conditions: ["bun"],
    jsx: { runtime: "automatic", importSource: "preact", development: false },
  })
  return new Blob(outputs)
}

const page = Effect.fnUntraced(function* (contentType: string, load: () => Promise<Blob>) {
  const prepare = Effect.promise(async () => {
    const bytes = await (await load()).bytes()
    const headers = { ...guarded, etag: `"${Bun.hash(bytes).toString(36)}"` }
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
  "/": page("text/html", read("index.html")),
  "/console/icon.svg": page("image/svg+xml", read("icon.svg")),
  "/console/main.js": page("text/javascript", bundle("main.tsx")),
  "/console/main.css": page("text/css", bundle("styles/main.css")),
})
