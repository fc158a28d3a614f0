/** How to change a request that was refused for something that would be in every later request too. */
import type { Failure, FailureTag, Mend, Message, ModelRef } from "keelson/protocol"
import { sameModel } from "../domain/model.js"
import { attachmentsOf, type Omission, omissionsFor, requestKey } from "../request/history.js"
import { toolsNamedBy } from "../request/tool-definitions.js"
import { portableName } from "../domain/tool-names.js"
import { suspectsIn } from "./blamed-files.js"
import { aboutCallIDs, aboutDownload, aboutParallelCalls, isCertain, soundsPassing } from "./certainty.js"
import { ownWordsOf } from "./classify.js"

export interface Sent {
  /** The history as it was sent, with the mends so far applied. */
  readonly messages: ReadonlyArray<Message>
  /** The names of the tools, in the order in which they were sent. */
  readonly tools: ReadonlyArray<string>
  readonly mends: ReadonlyArray<Mend>
}

export interface MendFacts extends Sent {
  /** How many mends this step has tried. */
  readonly tried: number
  readonly failure: Failure
  readonly model: ModelRef
}

interface Refusal extends MendFacts {
  readonly words: string
}

interface MendRule {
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

/** The likeliest kind of file goes first, from the first stretch of the history that has one. */
const omitAttachments = (words: string, ...stretches: ReadonlyArray<ReadonlyArray<Message>>): Omission | undefined => {
  for (const messages of stretches) {
    for (const isSuspect of suspectsIn(words)) {
      const holders = messages.filter((message) => attachmentsOf(message).some(isSuspect))
      const types = new Set(holders.flatMap(attachmentsOf).flatMap((file) => (isSuspect(file) ? [file.mime] : [])))
      if (holders.length > 0) return { _tag: "OmitAttachments", messageIDs: idsOf(holders), types: [...types] }
    }
  }
  return undefined
}

const forOneRequest = ({ messages }: Sent, mend: Omission | undefined): Omission | undefined =>
  mend && { ...mend, onlyFor: requestKey(messages) }

/** The newest omission that got an earlier request through and has lapsed, if it would change this one. */
const lapsedOmission = ({ messages, mends }: Sent): Omission | undefined => {
  const isSent = (mend: Omission) => (message: Message) =>
    mend.messageIDs.includes(message.info.id) &&
    (mend._tag === "OmitMessages" || attachmentsOf(message).some(({ mime }) => mend.types?.includes(mime)))
  const inForce = omissionsFor(messages, mends)
  const gone = inForce.flatMap((mend) => (mend._tag === "OmitMessages" ? mend.messageIDs : []))
  const present = messages.filter(({ info }) => !gone.includes(info.id))
  return mends
    .filter((mend) => "messageIDs" in mend)
    .findLast((mend) => !inForce.includes(mend) && present.some(isSent(mend)))
}

const once =
  (mend: Mend): MendRule["mend"] =>
  ({ mends }) =>
    mends.some(({ _tag }) => _tag === mend._tag) ? undefined : mend

/** A tool is named in quotes, by its place in the list, or by a bare name that no sentence would hold by chance. */
const blamedTools = ({ words: message, tools }: Refusal): ReadonlyArray<string> => {
  const words = new Set(message.match(/(?<=['"`])[\w.-]+(?=['"`])|[\w-]*[_-][\w-]*/g))
  const place = /(?:function_?declarations|tools)[[.](\d+)(?!.*function_?declarations\[)/i.exec(message)?.[1]
  const placed = tools.filter((_, index) => String(index) === place)
  return placed.length > 0 ? placed : tools.filter((name) => words.has(name) || words.has(portableName(name)))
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
  const gone = omissionsFor(refusal.messages, refusal.mends).flatMap((mend) =>
    mend._tag === "OmitMessages" ? mend.messageIDs : [],
  )
  const suspects = recent.slice(0, Math.max(failed, 0)).filter(({ info, parts }, index) => {
    const isRefusable = index > lastOwnReply || (index === lastOwnReply && parts.some(({ type }) => type === "tool"))
    return isRefusable && parts.length > 0 && !gone.includes(info.id)
  })
  return suspects.length > 0 ? { _tag: "OmitMessages", messageIDs: idsOf(suspects) } : undefined
}

const refusals = ["InvalidRequest", "ServerError", "UnknownFailure"] as const

const aboutFiles =
  /image|picture|\bvision|multi-?modal|\bpdf\b|media.?type|mime|base64|\bdocument\b|attachment|\bfile(_data|_url| input| type| part| format| url|\b.{0,20}not supported)|\baudio|\bvideo|图[片像]/i

const aboutSchemas = /schema|function_?declarations|\btools[[.]\d|function.{0,30}parameters/i

const mendRules: ReadonlyArray<MendRule> = [
  { tags: refusals, says: aboutCallIDs, mend: once({ _tag: "ShortenCallIDs" }) },
  { tags: refusals, says: aboutParallelCalls, mend: once({ _tag: "SplitCalls" }) },
  // A tool's name may hold any word, such as "image".
  {
    tags: refusals,
    says: aboutSchemas,
    mend: (refusal) => (blamedTools(refusal).length > 0 ? mendTools(refusal) : undefined),
  },
  // A link that the model has opened before can expire.
  { tags: refusals, says: aboutDownload, mend: ({ words, messages }) => omitAttachments(words, messages) },
  {
    tags: [...refusals, "ContentFiltered", "ContextOverflow"],
    says: aboutFiles,
    mend: (refusal) => omitAttachments(refusal.words, untried(refusal), refusal.messages),
  },
  {
    tags: refusals,
    says: /\broles?\b.{0,60}(after|alternat|order|follow)|(unexpected|expected last) role|must alternate|(successive|consecutive)\b.{0,40}(messages|turns|roles)|turn comes immediately after|message order/i,
    mend: once({ _tag: "AlternateRoles" }),
  },
  {
    tags: refusals,
    says: aboutSchemas,
    mend: mendTools,
  },
  // Gateways often pass on no reason. A request that is too large in bytes is nearly always so for its pictures.
  {
    tags: ["InvalidRequest"],
    mend: (refusal) => omitAttachments(refusal.words, untried(refusal)),
  },
  // The model has taken the older ones before, so blaming them is only a guess.
  {
    tags: refusals,
    mend: (refusal) => forOneRequest(refusal, omitAttachments(refusal.words, untried(refusal), refusal.messages)),
  },
  {
    tags: ["ContextOverflow"],
    mend: (refusal) =>
      refusal.failure.status === 413
        ? (omitAttachments("", refusal.messages.slice(0, -untried(refusal).length)) ??
          omitAttachments("", refusal.messages))
        : undefined,
  },
  { tags: ["InvalidRequest", "ContentFiltered"], mend: omitRefusedTurn },
]

/** Each odd tool may take two mends of its own, since a vendor names only the first. */
const mostMendsInStep = 12

/** These leave no doubt that something other than the history is wrong. */
const beyondMending = ["too-many-tools", "call-unparsed", "bad-certificate"]

const mayBeMended = ({ _tag, stage, rule }: Failure): boolean => {
  // A wrong setting names no rule. An AI SDK package that will not send a prompt names one, or is not understood.
  const isSetting = stage === "request" && _tag === "InvalidRequest" && rule === undefined
  return stage !== "run" && !isSetting && !beyondMending.includes(rule ?? "")
}

export interface Proposal {
  readonly mend: Mend
  /** How often the same request must have failed first. The mend also comes when no retry is left. */
  readonly afterFailures: number
}

/** A failure that may be a passing one gets no mend that lasts, and is retried as it is first. */
export const mendFor = (failed: MendFacts): Proposal | undefined => {
  const { failure } = failed
  if (failed.tried >= mostMendsInStep || !mayBeMended(failure)) return undefined
  const words = ownWordsOf(failure)
  const refusal = { ...failed, words }
  const certain = isCertain(failure, words)
  const isRetried = failure._tag !== "InvalidRequest"
  const patience = soundsPassing(words) || !aboutFiles.test(words) ? Infinity : 3
  const lapsed = refusals.some((tag) => tag === failure._tag)
    ? forOneRequest(failed, lapsedOmission(failed))
    : undefined
  if (lapsed && !certain) return { mend: lapsed, afterFailures: 3 }
  for (const { tags, says, mend } of mendRules) {
    const found = tags.includes(failure._tag) && (says?.test(words) ?? true) ? mend(refusal) : undefined
    if (!found) continue
    if (!("messageIDs" in found)) {
      if (certain || !isRetried) return { mend: found, afterFailures: 1 }
    } else if (certain && found.onlyFor === undefined) return { mend: found, afterFailures: 1 }
    else return { mend: { ...found, onlyFor: requestKey(failed.messages) }, afterFailures: patience }
  }
  return undefined
}
