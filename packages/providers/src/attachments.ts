/** Sorts an attachment into the kinds that model protocols can carry. */
import type { Attachment } from "keelson/protocol"

export type Sendable =
  | { readonly kind: "image"; readonly url: string }
  | { readonly kind: "pdf"; readonly url: string; readonly filename: string }
  | { readonly kind: "text"; readonly text: string }

const imageType = /^image\/(png|jpe?g|gif|webp)\b/i
const textType = /^text\/|[/+](json|xml|yaml|x-yaml|toml|javascript|typescript|x-sh|sql)\b/i

const textIn = (dataURL: string): string => {
  const comma = dataURL.indexOf(",")
  const data = dataURL.slice(comma + 1)
  if (dataURL.slice(0, comma).endsWith(";base64")) return Buffer.from(data, "base64").toString()
  return data.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString())
}

/** A file that a provider would refuse becomes a note, or it would fail every later request of its session. */
export const toSendable = ({ mime, url, filename }: Attachment, readsPDFs = true): Sendable => {
  if (imageType.test(mime)) return { kind: "image", url }
  const inline = url.startsWith("data:")
  if (readsPDFs && inline && mime === "application/pdf")
    return { kind: "pdf", url, filename: filename ?? "document.pdf" }
  const label = `Attached file${filename === undefined ? "" : ` ${JSON.stringify(filename)}`} (${mime})`
  if (inline && textType.test(mime)) return { kind: "text", text: `${label}:\n${textIn(url)}` }
  return { kind: "text", text: `${label} cannot be shown to this model.` }
}
