/** How to change a request that was refused for something that would be in every later request too. */
import type { Failure, FailureTag, Mend, Message, ModelRef } from "keelson/protocol"
import { sameModel } from "../domain/model.js"
import { hasAttachments } from "../request/history.js"
import { toolsNamedBy } from "../request/tool-definitions.js"

export interface Sent {
  /** The history as it was sent, with the mends so far applied. */
  readonly messages: ReadonlyArray<Message>
  /** The names of the tools, in the order in which they were sent. */
  readonly tools: ReadonlyArray<string>
  readonly mends: ReadonlyArray<Mend>
}

interface Refusal extends Sent {
  readonly failure: Failure
  readonly model: ModelRef
}

interface MendRule {
  /** Local servers report a bad request as their own error, so the tag alone says little. */
  readonly tags: ReadonlyArray<FailureTag>
  readonly says?: RegExp
  /** Gives nothing if it would change nothing, so no mend is tried twice. */
  readonly mend: (refusal: Refusal) => Mend | undefined
}

const idsOf = (messages: ReadonlyArray<Message>) => messages.map(({ info }) => info.id)

/** What this model has not answered yet. That includes the results in its own last reply. */
const untried = ({ messages, model }: Refusal): ReadonlyArray<Message> => {
  const lastReply = messages.findLastIndex(({ info }) => {
    return info.role === "assistant" && info.finish !== undefined && sameModel(info, model)
  })
  const hasResults = messages[lastReply]?.parts.some(({ type }) => type === "tool")
  return messages.slice(hasResults ? lastReply : lastReply + 1)
}

const omitAttachments = (messages: ReadonlyArray<Message>): Mend | undefined => {
  const messageIDs = idsOf(messages.filter(hasAttachments))
  return messageIDs.length > 0 ? { _tag: "OmitAttachments", messageIDs } : undefined
}

const alternateRoles = ({ mends }: Refusal): Mend | undefined =>
  mends.some(({ _tag }) => _tag === "AlternateRoles") ? undefined : { _tag: "AlternateRoles" }

/** A tool is named in quotes, by its place in the list, or by a bare name that no sentence would hold by chance. */
const blamedTools = ({ failure: { message }, tools }: Refusal): ReadonlyArray<string> => {
  const words = new Set(message.match(/(?<=['"`])[\w.-]+(?=['"`])|[\w-]*[_-][\w-]*/g))
  const place = /(?:function_?declarations|tools)[[.](\d+)(?!.*function_?declarations\[)/i.exec(message)?.[1]
  const placed = tools.filter((_, index) => String(index) === place)
  return placed.length > 0 ? placed : tools.filter((name) => words.has(name))
}

/** A simpler schema keeps the tool, so that comes first. */
const mendTools = (refusal: Refusal): Mend | undefined => {
  const [blamed, simple] = [blamedTools(refusal), toolsNamedBy(refusal.mends, "SimplifyTools")]
  const tools = (blamed.length > 0 ? blamed : refusal.tools).filter((name) => !simple.includes(name))
  if (tools.length > 0) return { _tag: "SimplifyTools", tools }
  return blamed.length > 0 ? { _tag: "OmitTools", tools: blamed } : undefined
}

/** The last resort: an earlier turn was refused in the same way, and what it added is still in the request. */
const omitRefusedTurn = (refusal: Refusal): Mend | undefined => {
  const recent = untried(refusal)
  const failed = recent.findLastIndex(
    ({ info }) => info.role === "assistant" && info.error?.data.tag === refusal.failure._tag,
  )
  const lastOwnReply = recent.findLastIndex(({ info }) => info.role === "assistant" && info.finish !== undefined)
  const gone = refusal.mends.flatMap((mend) => (mend._tag === "OmitMessages" ? mend.messageIDs : []))
  const suspects = recent.slice(0, Math.max(failed, 0)).filter(({ info, parts }, index) => {
    const isRefusable = index > lastOwnReply || (index === lastOwnReply && parts.some(({ type }) => type === "tool"))
    return isRefusable && parts.length > 0 && !gone.includes(info.id)
  })
  return suspects.length > 0 ? { _tag: "OmitMessages", messageIDs: idsOf(suspects) } : undefined
}

const refusals = ["InvalidRequest", "ServerError", "UnknownFailure"] as const

const mendRules: ReadonlyArray<MendRule> = [
  {
    tags: [...refusals, "ContentFiltered", "ContextOverflow"],
    says: /image|picture|\bvision|multi-?modal|\bpdf\b|media.?type|mime|base64|\bfile(_data| input| type|\b.{0,20}not supported)|\baudio|\bvideo|图[片像]/i,
    mend: (refusal) => omitAttachments(untried(refusal)) ?? omitAttachments(refusal.messages),
  },
  {
    tags: refusals,
    says: /\broles?\b.{0,60}(after|alternat|order|follow)|(unexpected|expected last) role|must alternate|(successive|consecutive)\b.{0,40}(messages|turns|roles)|turn comes immediately after|message order/i,
    mend: alternateRoles,
  },
  {
    tags: refusals,
    says: /schema|function_?declarations|\btools[[.]\d|function.{0,30}parameters/i,
    mend: mendTools,
  },
  // Gateways often pass on no reason. A request that is too large in bytes is nearly always so for its pictures.
  {
    tags: ["InvalidRequest"],
    mend: (refusal) => omitAttachments(untried(refusal)),
  },
  {
    tags: ["ContextOverflow"],
    mend: (refusal) =>
      refusal.failure.status === 413
        ? (omitAttachments(refusal.messages.slice(0, -untried(refusal).length)) ?? omitAttachments(refusal.messages))
        : undefined,
  },
  { tags: ["InvalidRequest", "ContentFiltered"], mend: omitRefusedTurn },
]

/** Each odd tool may take two mends of its own, since a vendor names only the first. */
export const mostMendsInStep = 12

export const mendFor = (refusal: Refusal): Mend | undefined => {
  const { _tag, message, stage, rule } = refusal.failure
  // With no reply from the provider, the request was not what it refused.
  if (stage === "request" || stage === "run" || rule === "too-many-tools" || rule === "call-unparsed") return undefined
  for (const { tags, says, mend } of mendRules) {
    const found = tags.includes(_tag) && (says?.test(message) ?? true) ? mend(refusal) : undefined
    if (found) return found
  }
  return undefined
}
