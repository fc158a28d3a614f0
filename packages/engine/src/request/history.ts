/** Takes out of a history what a model would refuse, and tells the model that it is missing. The transcript keeps it all. */
import * as Result from "effect/Result"
import type { Attachment, Mend, Message, Part } from "keelson/protocol"
import { type Accepts, isText } from "../domain/model.js"
import { admit, modalityOf } from "./attachments.js"

export interface Fit {
  readonly accepts: Accepts | undefined
  readonly mends: ReadonlyArray<Mend>
  /** Replies whose requests held something that is now gone. A signature covers all that came before it. */
  readonly unbound: ReadonlyArray<string>
}

const none: ReadonlyArray<Attachment> = []

const attachmentsIn = (part: Part): ReadonlyArray<Attachment> => {
  if (part.type === "file") return part.url.startsWith("file:") || isText.test(part.mime) ? none : [part]
  return (part.type === "tool" && part.state.status === "completed" && part.state.attachments) || none
}

export const hasAttachments = ({ parts }: Message): boolean => parts.some((part) => attachmentsIn(part).length > 0)

type Admit = (file: Attachment) => Result.Result<Attachment, string>

const leftOut = ({ filename, mime }: Attachment, reason: string) =>
  `[The attachment ${filename ?? mime} was left out: ${reason}. You have not seen it.]`

const withAdmitted = (part: Part, decide: Admit): Part => {
  if (attachmentsIn(part).length === 0) return part
  const { id, sessionID, messageID } = part
  if (part.type === "file") {
    return Result.match(decide(part), {
      onSuccess: (file): Part => ({ ...part, ...file }),
      onFailure: (reason): Part => ({ id, sessionID, messageID, type: "text", text: leftOut(part, reason) }),
    })
  }
  if (part.type !== "tool" || part.state.status !== "completed") return part
  const [attachments, lines]: [Array<Attachment>, Array<string>] = [[], [part.state.output]]
  for (const file of attachmentsIn(part)) {
    const admitted = decide(file)
    if (Result.isSuccess(admitted)) attachments.push(admitted.success)
    else lines.push(leftOut(file, admitted.failure))
  }
  return { ...part, state: { ...part.state, output: lines.join("\n"), attachments } }
}

const refused = "the provider refused it"

const omitted = ({ info }: Message): Message => {
  const text = `[This message was left out: ${refused}.]`
  return { info, parts: [{ id: info.id, sessionID: info.sessionID, messageID: info.id, type: "text", text }] }
}

const unsigned = ({ info, parts }: Message): Message => ({
  info,
  parts: parts.filter((part) => part.type !== "reasoning" || !part.metadata),
})

/** A changed message is the same object from request to request, so that it is examined and encoded once. */
const versions = new WeakMap<Message, Map<string, Message>>()

const version = (message: Message, name: string, change: (message: Message) => Message): Message => {
  const known = versions.get(message) ?? new Map<string, Message>()
  const changed = known.get(name) ?? change(message)
  versions.set(message, known.set(name, changed))
  return changed
}

const admitting = (message: Message, name: string, decide: Admit): Message =>
  version(message, name, ({ info, parts }) => ({ info, parts: parts.map((part) => withAdmitted(part, decide)) }))

const isPicture = (file: Attachment): boolean => modalityOf(file) === "image"

/** Keeps the newest `most` pictures. */
const withinCount = (messages: ReadonlyArray<Message>, most: number): ReadonlyArray<Message> => {
  const counts = messages.map(({ parts }) => parts.flatMap(attachmentsIn).filter(isPicture).length)
  let excess = counts.reduce((sum, count) => sum + count, 0) - most
  return messages.map((message, index) => {
    let over = Math.min(excess, counts[index] ?? 0)
    if (over <= 0) return message
    excess -= over
    return admitting(message, `oldest ${over}`, (file) =>
      isPicture(file) && over-- > 0 ? Result.fail(`this model takes ${most} pictures at a time`) : Result.succeed(file),
    )
  })
}

export const fitHistory = (messages: ReadonlyArray<Message>, fit: Fit): ReadonlyArray<Message> => {
  const { accepts, mends } = fit
  const named = (tag: Mend["_tag"]) =>
    new Set(mends.flatMap((mend) => (mend._tag === tag && "messageIDs" in mend ? mend.messageIDs : [])))
  const [gone, bare, unbound] = [named("OmitMessages"), named("OmitAttachments"), new Set(fit.unbound)]
  let attached = false
  const fitted = messages.map((original) => {
    const { id } = original.info
    if (gone.has(id)) return version(original, "omitted", omitted)
    const message = unbound.has(id) ? version(original, "unsigned", unsigned) : original
    if (!hasAttachments(message)) return message
    attached = true
    return bare.has(id)
      ? admitting(message, "refused", () => Result.fail(refused))
      : admitting(message, JSON.stringify(accepts ?? {}), (file) => admit(file, accepts))
  })
  return attached && accepts?.pictures !== undefined ? withinCount(fitted, accepts.pictures) : fitted
}
