/** What a workload runs on. */
import { storedText, Api } from "./api.js"
import { type ModelCall, userText, type FakeModel } from "./model.js"
import { range, timed } from "./numbers.js"
import type { Server } from "./server.js"
import { check } from "./wait.js"

export const answerTo = (prompt: string): string => `answer to ${prompt}`
export const promptsIn = (call: ModelCall): string[] => userText(call).match(/turn-\d+-x*/g) ?? []

/** One server and its model, with text turns that can be checked afterwards. */
export class Rig {
  readonly server: Server
  readonly model: FakeModel
  readonly api: Api
  private readonly asked = new Map<string, string[]>()
  private turns = 0

  constructor(server: Server, model: FakeModel) {
    this.server = server
    this.model = model
    this.api = new Api(server.url)
    model.play((call, reply) => reply.text(answerTo(promptsIn(call).at(-1) ?? "nothing")).done())
  }

  sessions(count: number): Promise<string[]> {
    return Promise.all(range(count).map(() => this.api.createSession()))
  }

  /** A unique prompt, remembered for `verify`. */
  nextPrompt(session: string, length = 0): string {
    const prompt = `turn-${++this.turns}-`.padEnd(length, "x")
    this.asked.set(session, [...(this.asked.get(session) ?? []), prompt])
    return prompt
  }

  async turn(session: string, length = 0, api = this.api): Promise<void> {
    const prompt = this.nextPrompt(session, length)
    const { status, body } = await api.prompt(session, prompt)
    check(
      status === 200 && storedText(body) === answerTo(prompt),
      `a turn gave ${status} ${JSON.stringify(body).slice(0, 200)}`,
    )
  }

  /** Replies stop after their first delta, until the function that this gives is called. */
  holdReplies(): () => void {
    const release = Promise.withResolvers<void>()
    this.model.play(async (call, reply) => {
      const answer = answerTo(promptsIn(call).at(-1) ?? "nothing")
      reply.text(answer.slice(0, 6))
      await release.promise
      reply.text(answer.slice(6)).done()
    })
    return release.resolve
  }

  async startWarm(env: Record<string, string> = {}): Promise<void> {
    await this.server.start(env)
    for (const session of await this.sessions(4)) for (const _ of range(5)) await this.turn(session)
    await this.verify()
  }

  /** Every turn since the last check took one model call, and is stored in order with its answer. */
  async verify(): Promise<void> {
    const turns = [...this.asked.values()].flat().length
    check(this.model.calls.length === turns, `${turns} turns made ${this.model.calls.length} model calls`)
    for (const [session, prompts] of this.asked) {
      const stored = (await this.api.messages(session)).map((message) => storedText(message))
      check(
        Bun.deepEquals(
          stored,
          prompts.flatMap((prompt) => [prompt, answerTo(prompt)]),
        ),
        "the stored messages differ from what was said",
      )
    }
    this.asked.clear()
    this.model.calls = []
  }

  /** Mean cost of a batch. A quick one is repeated for 2 s, as CPU time ticks in 10 ms. `prepare` is not measured. */
  async cost<T>(
    prepare: () => Promise<T>,
    batch: (prepared: T) => Promise<unknown>,
    verify: (prepared: T) => Promise<void>,
  ): Promise<{ wallMs: number; cpuMs: number }> {
    let [wallMs, cpuMs, batches] = [0, 0, 0]
    for (; wallMs < 2_000; batches++) {
      const prepared = await prepare()
      const before = this.server.usage().cpuMs
      wallMs += await timed(() => batch(prepared))
      cpuMs += this.server.usage().cpuMs - before
      await verify(prepared)
    }
    return { wallMs: wallMs / batches, cpuMs: cpuMs / batches }
  }
}
