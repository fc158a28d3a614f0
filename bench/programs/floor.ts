/**
 * The least that one durable text turn takes: HTTP in, a synced insert, the model call, an insert, the reply.
 * Group commit can beat its throughput.
 */
import { Database } from "bun:sqlite"
import { parseArgs } from "node:util"
import { storedText } from "../harness/api.js"

const { values } = parseArgs({
  allowPositionals: true,
  options: { hostname: { type: "string" }, port: { type: "string" } },
})
const modelUrl: string = (await Bun.file("opencode.json").json()).provider.fake.options.baseURL
const db = new Database("floor.db")
db.run("pragma journal_mode = wal; pragma synchronous = full; create table message (session text, text text)")
const insert = db.query("insert into message values (?, ?)")
const select = db.query<{ text: string }, [string]>("select text from message where session = ? order by rowid")
const busy: Record<string, { type: "busy" }> = {}
const message = (text: string): object => ({ parts: [{ type: "text", text }] })
const admit = async (session: string, request: Request): Promise<string> => {
  const content = storedText(await request.json())
  insert.run(session, content)
  busy[session] = { type: "busy" }
  return content
}
const answer = async (session: string, content: string): Promise<object> => {
  const body = JSON.stringify({ model: "main", stream: true, messages: [{ role: "user", content }] })
  const frames = await (await fetch(`${modelUrl}/chat/completions`, { method: "POST", body })).text()
  const text = [...frames.matchAll(/^data: (\{.*)$/gm)]
    .map((frame) => JSON.parse(frame[1] ?? "").choices[0].delta.content ?? "")
    .join("")
  insert.run(session, text)
  delete busy[session]
  return message(text)
}
Bun.serve({
  hostname: values.hostname ?? "127.0.0.1",
  port: Number(values.port),
  routes: {
    "/session": () => Response.json({ id: crypto.randomUUID() }),
    "/session/status": () => Response.json(busy),
    "/session/:id/message": {
      GET: ({ params }) => Response.json(select.all(params.id).map((row) => message(row.text))),
      POST: async (request) => Response.json(await answer(request.params.id, await admit(request.params.id, request))),
    },
    "/session/:id/prompt_async": async (request) => {
      void answer(request.params.id, await admit(request.params.id, request))
      return new Response(null, { status: 204 })
    },
  },
})
