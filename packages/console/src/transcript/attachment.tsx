/** A picture or a file that came with a prompt or a tool's result. Nothing is fetched to show it. */
import type * as P from "keelson/protocol"
import { Fold } from "../widgets/fold.js"
import { Icon } from "../widgets/icon.js"
import { SafeLink } from "../widgets/markdown.js"

const nameOf = ({ url, filename, mime }: P.Attachment): string =>
  filename || (!url.startsWith("data:") && url.split("/").at(-1)) || mime

export const Attachment = (file: P.Attachment & Pick<P.FilePart, "content">) => {
  if (/^data:image\/(png|jpeg|gif|webp|avif)[;,]/.test(file.url))
    return <img class="attachment" src={file.url} alt={file.filename ?? "Attached image"} title={file.filename} />
  if (file.content === undefined)
    return (
      <span class="file">
        <Icon name="file" />
        <SafeLink href={file.url}>{nameOf(file)}</SafeLink>
      </span>
    )
  return (
    <Fold class="card mentioned" summary={<span class="clipped">{nameOf(file)}</span>}>
      <pre>{file.content}</pre>
    </Fold>
  )
}
