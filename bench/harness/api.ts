/** The few calls of OpenCode's session API that the workloads need, over plain fetch. */
import { present, until } from "./wait.js"

export interface Part {
  type: string
  text?: string
  state?: { status: string; output?: string }
}

export interface Message {
  parts: Part[]
}

export interface Answer<Body> {
  status: number
  body: Body
}

export interface SeenEvent {
  type: string
  properties: { sessionID?: string; delta?: string }
}

export const storedText = (message: Partial<Message> | undefined): string =>
  (message?.parts ?? []).flatMap((part) => (part.type === "text" ? [part.text] : [])).join("")

const parse = (text: string): unknown => {
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}

const field = (frame: string, name: string): string | undefined =>
  frame
    .split("\n")
    .find((line) => line.startsWith(`${name}:`))
    ?.slice(name.length + 1)
    .trimStart()

export class Api {
  readonly url: string

  constructor(url: string) {
    this.url = url
  }

  /** The body is not validated here: each workload checks what it relies on. */
  async call<Body>(method: string, path: string, body?: object): Promise<Answer<Body>> {
    const response = await fetch(this.url + path, {
      method,
      headers: { "content-type": "application/json" },
      body: body === undefined ? null : JSON.stringify(body),
      signal: AbortSignal.timeout(120_000),
    })
    return { status: response.status, body: parse(await response.text()) as Body }
  }

  /** A titled session, so that no model call is spent on naming it. */
  async createSession(): Promise<string> {
    return (await this.call<{ id: string }>("POST", "/session", { title: "check" })).body.id
  }

  /** Waits for the whole turn. */
  prompt(session: string, text: string, extra: object = {}): Promise<Answer<Partial<Message>>> {
    return this.call("POST", `/session/${session}/message`, { parts: [{ type: "text", text }], ...extra })
  }

  promptAsync(session: string, text: string): Promise<Answer<unknown>> {
    return this.call("POST", `/session/${session}/prompt_async`, { parts: [{ type: "text", text }] })
  }

  async messages(session: string): Promise<Message[]> {
    return (await this.call<Message[]>("GET", `/session/${session}/message`)).body
  }

  async status(session: string): Promise<{ type: string }> {
    return (
      (await this.call<Record<string, { type: string }>>("GET", "/session/status")).body[session] ?? { type: "idle" }
    )
  }

  idle(session: string, ms?: number): Promise<unknown> {
    return until("the session to go idle", async () => (await this.status(session)).type === "idle", ms)
  }

  /** Records GET /event until closed. Resolves once the first event has arrived. */
  async events(): Promise<{ seen: SeenEvent[]; close: () => void }> {
    const stop = new AbortController()
    const response = await fetch(`${this.url}/event`, { signal: stop.signal })
    const seen: SeenEvent[] = []
    const read = async (): Promise<void> => {
      let rest = ""
      for await (const text of present(response.body, "the event stream").pipeThrough(new TextDecoderStream())) {
        const frames = (rest + text).split("\n\n")
        rest = frames.pop()!
        for (const frame of frames) {
          const data = field(frame, "data")
          if (data) seen.push(JSON.parse(data))
        }
      }
    }
    read().catch(() => {})
    await until("the first event", () => seen.length)
    return { seen, close: () => stop.abort() }
  }
}
