/** Checks the replies that a person stores in one session, in the agent's place. */
import type { Commit, ModelRequest, SessionEvent } from "keelson/engine"
import { textOf } from "keelson/protocol"
import type { Check } from "./violation.js"

export const colleague = "Sam"

/** A reply runs nothing, is not owed to `onReply`, and leaves every wait open. */
const forbidden: ReadonlySet<SessionEvent["_tag"]> = new Set(["RunStarted", "ReplyOwed", "CallResolved"] as const)

export class Replies {
  /** Each reply's text, which is never the same twice, by its message. */
  readonly stored = new Map<string, string>()
  private readonly rewound = new Set<string>()
  /** Those that the open step's request must hold. */
  private owed: ReadonlyArray<string> = []
  private isModelAtWork = false
  private readonly check: Check

  constructor(check: Check) {
    this.check = check
  }

  record({ events }: Commit): void {
    const { check, stored, rewound } = this
    for (const event of events) {
      switch (event._tag) {
        case "Appended": {
          const text = textOf(event.message)
          const extra = events.find(({ _tag }) => forbidden.has(_tag))
          check(![...stored.values()].includes(text), "reply-stands-in", `${text} was stored twice`)
          check(!this.isModelAtWork, "reply-stands-in", `${text} was stored while the model was answering`)
          check(!extra, "reply-stands-in", `${text} came with ${extra?._tag}`)
          stored.set(event.message.info.id, text)
          break
        }
        case "Rewound":
          for (const id of event.removed) rewound.add(id)
          for (const { info } of event.restored) rewound.delete(info.id)
          break
        case "StepStarted":
          this.isModelAtWork = true
          this.owed = [...stored].flatMap(([id, text]) => (rewound.has(id) ? [] : [text]))
          break
        case "Replied":
        case "RunEnded":
          this.isModelAtWork = false
          break
        default:
      }
    }
  }

  /** A summary stands for all that came before it. */
  inspect({ messages, tools }: ModelRequest): void {
    if (tools.length === 0 || this.owed.length === 0) return
    const shown = messages.filter(({ role }) => role === "user").map((message) => JSON.stringify(message))
    if (shown.some((text) => text.includes("<summary>"))) return
    const hidden = this.owed.find((reply) => !shown.some((text) => text.includes(reply) && text.includes(colleague)))
    this.check(!hidden, "reply-stands-in", `the model was not shown ${hidden} as a colleague's`)
  }
}
