/** A scripted OpenAI-compatible chat model on loopback. */
import { createServer, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"

export interface ChatMessage {
  role: string
  content?: string | Array<{ type: string; text?: string }> | null
}

export interface ModelCall {
  /** performance.now() when the request had fully arrived. */
  at: number
  model: string
  messages: ChatMessage[]
  hasTools: boolean
}

export type Script = (call: ModelCall, reply: Reply, index: number) => unknown

export const textOf = (message: ChatMessage | undefined): string =>
  typeof message?.content === "string" ? message.content : (message?.content ?? []).map((p) => p.text ?? "").join("\n")

/** Everything that users (or reminders in their role) said in one model call. */
export const userText = (call: ModelCall): string =>
  call.messages
    .filter((m) => m.role === "user")
    .map(textOf)
    .join("\n")

let toolCalls = 0

export class Reply {
  private usedTool = false
  private toolIndex = 0
  private readonly response: ServerResponse
  private readonly model: string

  constructor(response: ServerResponse, model: string) {
    this.response = response
    this.model = model
  }

  /** One raw SSE data line. */
  data(payload: unknown): this {
    if (!this.response.headersSent) this.response.writeHead(200, { "content-type": "text/event-stream" })
    this.response.write(`data: ${typeof payload === "string" ? payload : JSON.stringify(payload)}\n\n`)
    return this
  }

  text(content: string): this {
    return this.chunk({ role: "assistant", content })
  }

  tool(name: string, input: unknown): this {
    this.usedTool = true
    const call = {
      index: this.toolIndex++,
      id: `call_${++toolCalls}`,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    }
    return this.chunk({ role: "assistant", tool_calls: [call] })
  }

  done(reason = this.usedTool ? "tool_calls" : "stop", promptTokens = 10): void {
    this.chunk({}, reason, { prompt_tokens: promptTokens, completion_tokens: 5, total_tokens: promptTokens + 5 })
    this.data("[DONE]").response.end()
  }

  private chunk(delta: object, finish: string | null = null, usage?: object): this {
    const choices = [{ index: 0, delta, finish_reason: finish }]
    return this.data({
      id: "chatcmpl-1",
      object: "chat.completion.chunk",
      created: 1,
      model: this.model,
      choices,
      usage,
    })
  }
}

export class FakeModel {
  calls: ModelCall[] = []
  url = ""
  private script: Script = (_, reply) => reply.text("ok").done()
  private readonly http = createServer((request, response) => {
    const chunks: Buffer[] = []
    request.on("data", (chunk) => chunks.push(chunk))
    request.on("end", async () => {
      if (!request.url?.endsWith("/chat/completions")) return void response.writeHead(404).end()
      const at = performance.now()
      const body: { model: string; messages: ChatMessage[]; tools?: unknown[] } = JSON.parse(
        Buffer.concat(chunks).toString(),
      )
      const call: ModelCall = { at, model: body.model, messages: body.messages, hasTools: !!body.tools?.length }
      await this.script(call, new Reply(response, call.model), this.calls.push(call) - 1)
    })
  })

  static async start(): Promise<FakeModel> {
    const model = new FakeModel()
    await new Promise<void>((ready) => model.http.listen(0, "127.0.0.1", ready))
    model.url = `http://127.0.0.1:${(model.http.address() as AddressInfo).port}/v1`
    return model
  }

  /** Replaces the script and forgets earlier calls. */
  play(script: Script): void {
    this.script = script
    this.calls = []
  }

  stop(): void {
    this.http.closeAllConnections()
    this.http.close()
  }
}
