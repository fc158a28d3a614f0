/** The session that is open, and what the next prompt will use. It holds one view of the client at a time. */
import * as Predicate from "effect/Predicate"
import type { Catalog, Client, SessionView } from "keelson/client"
import type { Delivery, ModelRef, SessionInfo, Status } from "keelson/protocol"

export const messageOf = (error: unknown): string =>
  Predicate.hasProperty(error, "message") && Predicate.isString(error.message) ? error.message : String(error)

export class Conversation {
  readonly client: Client
  readonly catalog: Catalog
  sessionID: string | undefined
  /** The person's choices. Without them, a prompt uses the session's latest. */
  agent: string | undefined
  model: ModelRef | undefined
  readonly #onOpen: ((sessionID: string) => void) | undefined
  #release: (() => void) | undefined
  /** A prompt whose reply was lost. Sent again, it keeps its id, so the server takes it only once. */
  #unsure: { readonly content: string; readonly messageID: string } | undefined
  #last: Promise<unknown> = Promise.resolve()

  constructor(client: Client, catalog: Catalog, onOpen?: (sessionID: string) => void) {
    this.client = client
    this.catalog = catalog
    this.#onOpen = onOpen
  }

  get info(): SessionInfo | undefined {
    return this.client.getSnapshot().sessions?.find(({ id }) => id === this.sessionID)
  }

  get view(): SessionView | undefined {
    if (this.sessionID === undefined) return undefined
    return this.client.getSnapshot().views.get(this.sessionID) ?? { type: "loading" }
  }

  get status(): Status {
    return this.client.getSnapshot().statuses.get(this.sessionID ?? "") ?? { type: "idle" }
  }

  get nextAgent(): string | undefined {
    return this.agent ?? this.info?.agent
  }

  get nextModel(): ModelRef {
    const latest = this.info?.model
    return this.model ?? (latest ? { providerID: latest.providerID, modelID: latest.id } : this.catalog.defaultModel)
  }

  /** Without an id, it opens a new session, which is stored only with its first prompt. */
  open(sessionID: string | undefined): void {
    this.close()
    this.sessionID = sessionID
    if (sessionID === undefined) return
    this.#release = this.client.open(sessionID)
    this.#onOpen?.(sessionID)
  }

  close(): void {
    this.#release?.()
    this.#release = undefined
  }

  /** A stored session goes on with its own agent and model. */
  switchTo(sessionID: string | undefined): Promise<void> {
    return this.#inTurn(async () => {
      if (sessionID !== undefined) this.agent = this.model = undefined
      this.open(sessionID)
    })
  }

  /** Rejects if the prompt is refused. */
  send(text: string, delivery?: Delivery): Promise<void> {
    const { client, agent, model } = this
    return this.#inTurn(async () => {
      const isFirst = this.sessionID === undefined
      const sessionID = this.sessionID ?? (await client.create({ agent, model })).id
      if (isFirst) this.open(sessionID)
      const prompt = { text, agent, model, delivery }
      const content = JSON.stringify([sessionID, prompt])
      const earlierID = this.#unsure?.content === content ? this.#unsure.messageID : undefined
      this.#unsure = undefined
      const { messageID, status } = await client.submit(sessionID, { ...prompt, messageID: earlierID })
      if (status.type !== "refused") return
      client.dismiss(sessionID, messageID)
      if (status.problem.tag === "Unreachable") this.#unsure = { content, messageID }
      else if (isFirst) {
        this.open(undefined)
        await client.remove(sessionID).catch(() => {})
      }
      throw new Error(status.problem.message)
    })
  }

  /** Keeps the queue, since a person typed it. */
  abort(): Promise<void> {
    return this.#inTurn(async () => {
      if (this.sessionID !== undefined) await this.client.abort(this.sessionID, { keepQueue: true })
    })
  }

  /** Keeps the order of typing: two quick prompts share one new session, and an abort never overtakes its prompt. */
  #inTurn(action: () => Promise<void>): Promise<void> {
    const result = this.#last.then(action)
    this.#last = result.catch(() => {})
    return result
  }
}
