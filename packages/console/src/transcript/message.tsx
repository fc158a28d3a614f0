/** One message, shown as what it is: a prompt, a reply, a subagent's report or a compaction. */
import type { Submission } from "keelson/client"
import { textOf } from "keelson/protocol"
import type * as P from "keelson/protocol"
import { memo } from "preact/compat"
import { clock } from "../format.js"
import { linkTo } from "../route.js"
import { JudgementBadge, OutcomeBadge } from "../widgets/badges.js"
import { FailureCard } from "../widgets/failure.js"
import { Fold } from "../widgets/fold.js"
import { Markdown } from "../widgets/markdown.js"
import { Attachment } from "./attachment.js"
import type { Compaction } from "./compaction.js"
import { taskBody, ToolCall } from "./tool-call.js"

interface Props {
  readonly message: P.Message
  /** Present if this window sent it. */
  readonly status: Submission["status"] | undefined
}

const compactions: Record<Compaction, string> = {
  running: "Compacting the context…",
  done: "Context compacted",
  failed: "Compaction failed, so the context is unchanged",
  stopped: "Compaction stopped, so the context is unchanged",
}

const Part = memo(({ part }: { part: P.Part }) => {
  switch (part.type) {
    case "text":
      return <Markdown text={part.text} />
    case "reasoning":
      return part.text === "" ? null : (
        <Fold class="aside" summary="Reasoning">
          <Markdown text={part.text} />
        </Fold>
      )
    case "tool":
      return <ToolCall part={part} />
    case "file":
      return <Attachment {...part} />
    case "compaction":
      return null
  }
})

const Prompt = ({ message: { info, parts }, status }: Props) => (
  <article class="prompt" aria-label="Prompt from you">
    {parts.map((part) => {
      if (part.type !== "text") return <Part part={part} />
      if (!part.synthetic) return <p class="bubble plain">{part.text}</p>
      return (
        <Fold class="aside" summary="Automatic message">
          <p class="plain">{part.text}</p>
        </Fold>
      )
    })}
    <footer>
      {status?.type === "pending" && <span class="badge idle">Sending…</span>}
      {status?.type === "accepted" && <OutcomeBadge outcome={status.outcome} settlement={status.settlement} />}
      {status?.type === "accepted" && status.judgement && <JudgementBadge {...status.judgement} />}
      <time>{clock(info.time.created)}</time>
    </footer>
  </article>
)

const Ending = ({ error: { data } }: { error: P.SavedError }) => {
  if (data.tag === "Aborted") return <p class="marker">Stopped</p>
  if (data.tag === "Superseded") return <p class="marker">Replaced by a newer prompt</p>
  return <FailureCard tag={data.tag} failure={data} />
}

export const Message = memo(({ message, status, compaction }: Props & { compaction: Compaction | undefined }) => {
  const { info, parts } = message
  const content = parts.map((part) => <Part key={part.id} part={part} />)
  if (info.role === "assistant") {
    return (
      <article class="reply" aria-label={`Reply from ${info.agent}`}>
        {info.resumes && <p class="marker">The approved call runs</p>}
        {!info.summary && content}
        {info.summary && !info.error && parts.length > 0 && (
          <Fold class="aside" summary="Summary of the earlier conversation">
            {content}
          </Fold>
        )}
        {info.finish === "length" && <p class="marker">Cut off at the output limit</p>}
        {info.error && <Ending error={info.error} />}
      </article>
    )
  }
  if (info.report?.sessionID === info.sessionID) {
    return (
      <Fold class="card report" summary={<strong class="clipped">Outcome of a pending call</strong>}>
        <p class="plain">{textOf(message)}</p>
      </Fold>
    )
  }
  if (info.report) {
    return (
      <Fold
        class="card report"
        summary={
          <>
            <strong class="clipped">Subagent report</strong>
            <a href={linkTo(info.report.sessionID)}>Open</a>
          </>
        }
      >
        <Markdown text={taskBody(textOf(message))} />
      </Fold>
    )
  }
  if (!compaction) return <Prompt message={message} status={status} />
  const automatic = compaction === "done" && parts.some((part) => part.type === "compaction" && part.auto)
  return (
    <p class="marker">
      {compactions[compaction]}
      {automatic && " automatically"}
    </p>
  )
})
