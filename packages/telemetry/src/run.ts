/** One run in progress: its span, and those of its step, attempt and tool calls. */
import type * as Tracer from "effect/Tracer"
import type { Head, SessionEvent } from "keelson/engine"
import { formatModelRef, type ModelRef } from "keelson/protocol"
import { type Meters, other } from "./meters.js"
import { annotate, close, open } from "./spans.js"

type EventOf<Tag> = Extract<SessionEvent, { readonly _tag: Tag }>

interface Timed {
  readonly span: Tracer.Span | undefined
  readonly since: number
}

const secondsTo = (at: number, since: number) => Math.max(0, at - since) / 1000

export class Run {
  readonly span: Tracer.Span | undefined
  readonly owner: string | undefined
  readonly #tracer: Tracer.Tracer
  readonly #meters: Meters
  /** The names that the model called, by part id. */
  readonly #called = new Map<string, string>()
  readonly #tools = new Map<string, Timed & { readonly name: string }>()
  #model: ModelRef | undefined
  #step: Timed | undefined
  #attempt: Tracer.Span | undefined

  constructor(tracer: Tracer.Tracer, meters: Meters, head: Head, at: number, parent: Run | undefined) {
    const { id, agent, model } = head.info
    this.#tracer = tracer
    this.#meters = meters
    // A recovered step began in another process, so its `StepStarted` is never seen here.
    this.#model = model && { providerID: model.providerID, modelID: model.id }
    this.owner = head.owner
    const attributes = {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.conversation.id": id,
      "gen_ai.agent.name": agent,
    }
    this.span = open(tracer, { name: "invoke_agent", at, parent: parent?.span, attributes })
  }

  follow(event: SessionEvent, at: number): void {
    switch (event._tag) {
      case "StepStarted":
        return this.#startStep(event, at)
      case "AttemptStarted":
        return this.#startAttempt(at)
      case "AttemptFailed":
        annotate(this.#attempt, { "http.response.status_code": event.failure.status })
        this.#model = event.model ?? this.#model
        return this.#endAttempt(at, event.failure._tag)
      case "Replied":
        return this.#reply(event, at)
      case "ToolStarted":
        return this.#startTool(event.id, this.#called.get(event.id) ?? other, at)
      case "ToolFinished":
        return this.#endTool(event.id, at, event.result._tag)
      case "StepEnded":
        return this.#endStep(at, event.error?.name === "MessageAbortedError" ? undefined : event.error?.data.tag)
      case "StepDropped":
        return this.#endStep(at)
      default:
    }
  }

  end(at: number, ending: string, error?: string): void {
    this.#endStep(at)
    annotate(this.span, { "keelson.run.ending": ending })
    close(this.span, at, error)
  }

  get #modelName(): string {
    return this.#model ? formatModelRef(this.#model) : other
  }

  #child(name: string, at: number, attributes: Record<string, string | undefined>, kind: Tracer.SpanKind = "internal") {
    return open(this.#tracer, { name, at, kind, parent: this.#step?.span ?? this.span, attributes })
  }

  #startStep({ id, agent, model }: EventOf<"StepStarted">, at: number): void {
    this.#endStep(at)
    this.#model = model
    this.#step = { span: this.#child("step", at, { "keelson.message.id": id, "gen_ai.agent.name": agent }), since: at }
    this.#startAttempt(at)
  }

  #endStep(at: number, error?: string): void {
    this.#endAttempt(at, error)
    for (const id of this.#tools.keys()) this.#endTool(id, at, "Interrupted")
    this.#called.clear()
    if (this.#step) this.#meters.stepSeconds(secondsTo(at, this.#step.since), this.#modelName)
    close(this.#step?.span, at, error)
    this.#step = undefined
  }

  #startAttempt(at: number): void {
    const attributes = {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": this.#model?.providerID,
      "gen_ai.request.model": this.#model?.modelID,
    }
    this.#attempt ??= this.#child(`chat ${this.#model?.modelID ?? other}`, at, attributes, "client")
  }

  #endAttempt(at: number, error?: string): void {
    close(this.#attempt, at, error)
    this.#attempt = undefined
  }

  #reply({ parts, finish, tokens, cost }: EventOf<"Replied">, at: number): void {
    const { input, output, reasoning, cache } = tokens
    const counts = { input, output, reasoning, cache_read: cache.read, cache_write: cache.write }
    const model = this.#modelName
    for (const [type, count] of Object.entries(counts)) if (count > 0) this.#meters.tokens(count, model, type)
    this.#meters.dollars(cost, model)
    for (const part of parts) if (part.type === "tool") this.#called.set(part.id, part.tool)
    // The conventions count cached tokens as input, and reasoning as output.
    annotate(this.#attempt, {
      "gen_ai.response.finish_reasons": [finish],
      "gen_ai.usage.input_tokens": input + cache.read + cache.write,
      "gen_ai.usage.output_tokens": output + reasoning,
      "gen_ai.usage.cache_read.input_tokens": cache.read,
      "gen_ai.usage.cache_creation.input_tokens": cache.write,
      "keelson.cost": cost,
    })
    this.#endAttempt(at)
  }

  #startTool(id: string, name: string, at: number) {
    if (this.#tools.has(id)) return
    const attributes = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, "keelson.part.id": id }
    this.#tools.set(id, { span: this.#child(`execute_tool ${name}`, at, attributes), since: at, name })
  }

  #endTool(id: string, at: number, result: "Completed" | "Errored" | "Interrupted"): void {
    // Only a tool that exists can start. Any other name is the model's own text, and is left out.
    this.#startTool(id, other, at)
    const tool = this.#tools.get(id)
    if (!tool) return
    this.#tools.delete(id)
    this.#meters.toolSeconds(secondsTo(at, tool.since), tool.name, result)
    close(tool.span, at, result === "Errored" ? "ToolError" : undefined)
  }
}
