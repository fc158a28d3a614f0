/** A tool call: one line when folded, and its input with its output or diff when open. */
import type * as P from "keelson/protocol"
import { linkTo } from "../route.js"
import { Diff } from "../widgets/diff.js"
import { Fold } from "../widgets/fold.js"
import { Markdown, SafeLink } from "../widgets/markdown.js"

const tones = { pending: "idle", running: "accent pulsing", completed: "good", error: "bad" }
const asText = (value: unknown): string | undefined => (typeof value === "string" && value !== "" ? value : undefined)

/** A subagent's words, without the envelope that the model reads them in. */
export const taskBody = (text: string): string => /<task [^>]*>\n([^]*)\n<\/task>/.exec(text)?.[1] ?? text

export const Attachment = ({ url, filename, mime }: P.Attachment) =>
  /^data:image\/(png|jpeg|gif|webp)[;,]/.test(url) ? (
    <img class="attachment" src={url} alt={filename ?? "Attached image"} />
  ) : (
    <SafeLink href={url}>[file: {filename ?? mime}]</SafeLink>
  )

const Exchange = ({ part: { tool, state }, progress }: { part: P.ToolPart; progress: string | undefined }) => {
  const output = state.status === "completed" ? state.output : state.status === "error" ? state.error : progress
  return (
    <>
      <dl>
        {Object.entries(state.input).map(([name, value]) => (
          <>
            <dt>{name}</dt>
            <dd>{asText(value) ?? JSON.stringify(value)}</dd>
          </>
        ))}
      </dl>
      {output && (tool === "task" ? <Markdown text={taskBody(output)} /> : <pre>{output}</pre>)}
      {state.status === "completed" && state.attachments?.map((file) => <Attachment {...file} />)}
    </>
  )
}

export const ToolCall = ({ part }: { part: P.ToolPart }) => {
  const { tool, state } = part
  const metadata = ("metadata" in state && state.metadata) || {}
  const title = ("title" in state && state.title) || Object.values(state.input).find(asText)
  const patch = state.status === "completed" ? asText(metadata.diff) : undefined
  const child = tool === "task" ? asText(metadata.sessionId) : undefined
  const summary = (
    <>
      <strong>{tool}</strong>
      <code class="clipped">{asText(title)}</code>
      {child && <a href={linkTo(child)}>Open subagent</a>}
      {!!metadata.exit && <span class="badge bad">exit {Number(metadata.exit)}</span>}
      <span class={`status dot ${tones[state.status]}`} title={state.status}>
        <span>{state.status}</span>
      </span>
    </>
  )
  return (
    <Fold class="card tool" summary={summary} open={patch !== undefined || state.status === "error"}>
      {patch === undefined ? <Exchange part={part} progress={asText(metadata.output)} /> : <Diff patch={patch} />}
    </Fold>
  )
}
