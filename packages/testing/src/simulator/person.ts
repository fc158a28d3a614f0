/** What the simulated person does through the public API. */
import * as Effect from "effect/Effect"
import type { ScheduleOptions, SessionsService } from "keelson/engine"
import type { Intent, PermissionReply, Prompt } from "keelson/protocol"
import type { Auditor } from "./auditor.js"
import type { Product } from "./product.js"
import { colleague } from "./replies.js"
import type { Action } from "./story.js"

const words: Record<Intent, string> = {
  new_request: "Write a parser for the config file.",
  mixed_continue: "Keep going, and also add tests.",
  pure_continue: "Continue.",
  redirect: "Stop, fix the login bug instead.",
}

const doubtful = { remark: "The staging copy is rather large.", objection: "No, why are you changing that file?" }

export const nth = <A>(items: Iterable<A>, which = 0): A | undefined => {
  const all = Array.from(items)
  return all[which % all.length]
}

interface Sent {
  readonly sessionID: string
  readonly prompt: Prompt
  readonly when?: ScheduleOptions
  readonly user?: string | undefined
}

export class Person {
  /** How many calls to `settled` have not returned. */
  waiting = 0
  private answers = 0
  private replies = 0
  private readonly sent: Array<Sent> = []
  private readonly auditor: Auditor
  private readonly product: Product

  constructor(auditor: Auditor, product: Product) {
    this.product = product
    this.auditor = auditor
  }

  prompt(sessions: SessionsService, sessionID: string, action: Extract<Action, { do: "prompt" }>) {
    const { intent, delivery, noReply, otherModel, doubt, user } = action
    const messageID = this.nextID(sessionID)
    const books = this.auditor.sessions.get(sessionID)
    const meant = delivery ?? this.product.deliveryOf(books?.agent) ?? "auto"
    if (intent !== "pure_continue" && meant === "auto") books?.doubts.mustRead.add(messageID)
    const mark = `[prompt ${this.sent.length + 1}]`
    if (intent === "redirect" && !noReply && meant !== "steer" && meant !== "queue") this.auditor.redirects.add(mark)
    const prompt: Prompt = {
      messageID,
      text: doubt ? doubtful[doubt] : words[intent],
      // In a part of its own, which the classifier does not read.
      parts: [{ type: "text", text: mark, synthetic: true }],
      model: otherModel ? { providerID: "simulated", modelID: "other" } : undefined,
      delivery,
      noReply,
    }
    return this.sendNew(sessions, { sessionID, prompt, user })
  }

  edit(sessions: SessionsService, sessionID: string, before: string | undefined) {
    const prompt = this.newRequest(sessionID)
    this.sent.push({ sessionID, prompt })
    return sessions.regenerate(sessionID, { before, prompt })
  }

  shell(sessions: SessionsService, sessionID: string) {
    const prompt = { messageID: this.nextID(sessionID), shell: "make test" }
    return this.sendNew(sessions, { sessionID, prompt })
  }

  schedule(sessions: SessionsService, sessionID: string, when: ScheduleOptions, user: string | undefined) {
    return this.sendNew(sessions, { sessionID, prompt: this.newRequest(sessionID), when, user })
  }

  append(sessions: SessionsService, sessionID: string) {
    const text = `[reply ${++this.replies}]`
    return Effect.map(sessions.append(sessionID, { author: colleague, text }), ({ info }) => {
      const stored = this.auditor.sessions.get(sessionID)?.replies.stored.get(info.id)
      this.auditor.check(stored === text, "accepted-is-stored", `${text} is not in the journal`)
    })
  }

  retry(sessions: SessionsService, sessionID: string) {
    return Effect.flatMap(sessions.retry(sessionID), ({ messageID }) => this.await(sessions, sessionID, messageID))
  }

  readonly unschedule = Effect.fnUntraced(function* (sessions: SessionsService, sessionID: string) {
    const [input] = yield* sessions.scheduled(sessionID)
    if (input) yield* sessions.withdraw(sessionID, input.messageID)
  })

  resend(sessions: SessionsService, which: number | undefined) {
    const earlier = nth(this.sent.toReversed(), which)
    return earlier ? this.send(sessions, earlier) : Effect.void
  }

  readonly withdraw = Effect.fnUntraced(function* (sessions: SessionsService, sessionID: string) {
    const [input] = (yield* sessions.queue(sessionID)).inputs
    if (input) yield* sessions.withdraw(sessionID, input.messageID)
  })

  answer(sessions: SessionsService, requestID: string, reply: PermissionReply, instead = false) {
    const message = instead ? `Use the staging copy. [answer ${++this.answers}]` : undefined
    if (requestID.startsWith("per")) return sessions.replyPermission(requestID, reply, message)
    return reply === "reject" ? sessions.rejectQuestion(requestID) : sessions.replyQuestion(requestID, [["That one."]])
  }

  private newRequest(sessionID: string): Prompt {
    const parts = [{ type: "text", text: `[prompt ${this.sent.length + 1}]`, synthetic: true }] as const
    return { messageID: this.nextID(sessionID), text: words.new_request, parts }
  }

  /** Each tenant counts for itself, so that tenants use the same ids. */
  private nextID(sessionID: string): string {
    const tenantOf = (id: string) => this.auditor.sessions.get(id)?.tenant
    return `input-${this.sent.filter((sent) => tenantOf(sent.sessionID) === tenantOf(sessionID)).length + 1}`
  }

  private sendNew(sessions: SessionsService, sent: Sent) {
    this.sent.push(sent)
    return this.send(sessions, sent)
  }

  private send(all: SessionsService, { sessionID, prompt, when, user }: Sent) {
    const books = this.auditor.sessions.get(sessionID)
    const sessions = books?.tenant ? all.tenant(books.tenant) : all
    const sender = books?.tenant && user ? sessions.user(user) : sessions
    const [had, changes] = [sender === sessions || books?.shares.has(user), books?.shares.changes]
    const sending = when ? sender.schedule(sessionID, prompt, when) : sender.promptAsync(sessionID, prompt)
    return Effect.flatMap(sending, ({ messageID }) => {
      this.auditor.check(
        books?.ledger.accepted.has(messageID),
        "accepted-is-stored",
        `${messageID} is not in the journal`,
      )
      const mayHave = had || changes !== books?.shares.changes
      this.auditor.check(mayHave, "unshared-is-out", `${user} sent ${messageID} without having the session`)
      return prompt.noReply ? Effect.void : this.await(sessions, sessionID, messageID)
    })
  }

  private await(sessions: SessionsService, sessionID: string, messageID: string) {
    return Effect.acquireUseRelease(
      Effect.sync(() => this.waiting++),
      () => sessions.settled(sessionID, messageID),
      () => Effect.sync(() => this.waiting--),
    )
  }
}
