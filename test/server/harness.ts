/** A real server on a free port, over the real engine or a stand-in for it. */
import { Context, Effect, Layer, Schema, Stream } from "effect"
import { FetchHttpClient } from "effect/http"
import { HttpApiClient } from "effect/http-api"
import { Agents, Engine, Limits, type Model, Models, Sessions, Tool, defaultLimits } from "keelson/engine"
import { Api } from "keelson/protocol/api"
import { Server } from "keelson/server"

const call = (name: string) =>
  Stream.make(
    { type: "tool-call", callID: "call_1", name, arguments: "{}" } as const,
    { type: "finish", reason: "tool-calls" } as const,
  )

/** `hang` never answers, `use NAME` calls that tool, and anything else is echoed. */
export const echo: Model = {
  providerID: "fake",
  modelID: "echo",
  stream: ({ messages }) => {
    const last = messages.at(-1)
    const text = last?.role === "user" && last.content[0]?.type === "text" ? last.content[0].text : "done"
    if (text === "hang") return Stream.never
    if (text.startsWith("use ")) return call(text.slice(4))
    return Stream.make(
      { type: "text", text: "echo: " } as const,
      { type: "text", text } as const,
      { type: "finish", reason: "stop" } as const,
    )
  },
}

const tools = [
  Tool.make({ name: "bash", description: "Asks first.", input: Schema.Struct({}), run: () => Effect.succeed("ran") }),
  Tool.make({
    name: "choose",
    description: "Asks a question.",
    input: Schema.Struct({}),
    run: (_, context) =>
      context
        .ask([{ question: "Which?", header: "Pick", options: [{ label: "red", description: "" }] }])
        .pipe(Effect.map((answers) => answers.join())),
  }),
]

/** Reads an event stream frame by frame. */
const frames = (response: Response) => {
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader()
  let buffer = ""
  const next = async () => {
    while (!buffer.includes("\n\n")) {
      const { done, value } = await reader.read()
      if (done) return undefined
      buffer += value
    }
    const frame = buffer.slice(0, buffer.indexOf("\n\n"))
    buffer = buffer.slice(frame.length + 2)
    return { id: /^id: (.*)$/m.exec(frame)?.[1], data: JSON.parse(frame.slice(frame.indexOf("data: ") + 6)) }
  }
  const until = async (type: string) => {
    const seen = []
    for (let frame = await next(); frame; frame = await next()) {
      seen.push(frame)
      if ((frame.data.payload ?? frame.data).type === type) return seen
    }
    throw new Error(`The stream ended before ${type}`)
  }
  return { next: Effect.promise(next), until: (type: string) => Effect.promise(() => until(type)) }
}

const serve = Effect.fnUntraced(function* <E>(engine: Layer.Layer<Sessions | Models | Agents, E>, options: object) {
  const layer = Server.layer({ port: 0, version: "1.2.3", directory: "/project", ...options })
  const { url } = Context.get(yield* Layer.build(Layer.provide(layer, engine)), Server)

  const send = (method: string, path: string, body?: unknown, headers = {}) =>
    Effect.promise(async () => {
      const raw = body === undefined || typeof body === "string" || body instanceof ReadableStream
      const response = await fetch(url + path, { method, headers, body: raw ? body : JSON.stringify(body) })
      const text = await response.text()
      return { status: response.status, headers: response.headers, body: text === "" ? undefined : JSON.parse(text) }
    })

  const listen = Effect.fnUntraced(function* (path: string, headers = {}) {
    const stop = new AbortController()
    const close = Effect.sync(() => stop.abort())
    yield* Effect.addFinalizer(() => close)
    return { ...frames(yield* Effect.promise(() => fetch(url + path, { headers, signal: stop.signal }))), close }
  })

  const client = yield* HttpApiClient.make(Api, { baseUrl: url }).pipe(Effect.provide(FetchHttpClient.layer))
  return { url, send, listen, client }
})

export const withEngine = Effect.fnUntraced(function* (limits = {}) {
  const server = yield* serve(Engine.layer({ models: echo, tools, limits }), {})
  const sessionID: string = (yield* server.send("POST", "/session")).body.id
  return { ...server, sessionID, at: `/session/${sessionID}` }
})

export const standIn = (sessions = {}, limits = {}, model = echo) =>
  Layer.mergeAll(
    Layer.mock(Sessions, sessions),
    Models.layer(model),
    Agents.layer(),
    Layer.succeed(Limits, Object.assign({}, defaultLimits, limits)),
  )

export const withStandIn = ({ sessions = {}, limits = {}, options = {}, model = echo } = {}) =>
  serve(standIn(sessions, limits, model), options)
