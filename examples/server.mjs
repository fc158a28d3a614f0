import { serve } from "@hono/node-server"
import { demoModel, open } from "keelson/promise"

const keelson = await open({ model: demoModel(), database: "chats.db" })
// Put your own sign-in here. Each tenant sees only its own chats, and no tenant means a 401.
const authorize = (request) => (request.headers.get("authorization") === "Bearer demo" ? { tenant: "acme" } : undefined)

const options = { fetch: keelson.handler({ authorize }), hostname: "127.0.0.1", port: Number(process.env.PORT ?? 3000) }
serve(options, ({ port }) => console.log(`Point useChat at http://127.0.0.1:${port}/chat`))
