/** What the model is shown of a fetched body. */
import { setImmediate } from "node:timers/promises"
import { streamHtmlToMarkdown } from "@mdream/js/core"
import sniffEncoding from "html-encoding-sniffer"
import type { ToolResult } from "keelson/engine"
import { refusal } from "../define.js"
import { imageType, isBinary } from "../files/content.js"
import { firstBytes, withoutNote } from "../output.js"

export interface Page {
  readonly url: URL
  readonly contentType: string
  readonly body: Buffer
  readonly format: "text" | "markdown" | "html"
}

const pieceLength = 4096

/** Odd markup converts slowly, so it goes in pieces, lets other work in between, and stops once there is enough. */
const convert = async (html: string, { url, format }: Page, enough: number, signal: AbortSignal): Promise<string> => {
  const source = html.replace(/(?<=["']data:)[\w/+.-]{1,64};base64,[\w+/=]+/g, "")
  let read = 0
  const pieces = new ReadableStream<string>({
    pull: async (controller) => {
      await setImmediate(undefined, { signal })
      if (read >= source.length) controller.close()
      else controller.enqueue(source.slice(read, (read += pieceLength)))
    },
  })
  let text = ""
  for await (const more of streamHtmlToMarkdown(pieces, {
    origin: url.href,
    format: format === "text" ? format : "markdown",
  }))
    if ((text += more).length > enough) break
  return text.trim()
}

export const present = async (page: Page, outputBytes: number, signal: AbortSignal): Promise<ToolResult> => {
  const { url, contentType, body, format } = page
  const mime = imageType(body)
  if (mime) {
    const attachments = [{ mime, url: `data:${mime};base64,${body.toString("base64")}` }]
    return { output: `${url.href} is attached (${mime}).`, attachments }
  }
  const isHtml = /^\s*(text\/html|application\/xhtml\+xml)/i.test(contentType)
  const transportLayerEncodingLabel = /charset="?([\w:.-]+)/i.exec(contentType)?.[1]
  const hints = { xml: !isHtml, transportLayerEncodingLabel, defaultEncoding: "UTF-8" }
  const encoding = sniffEncoding(body, hints)
  if ((isBinary(body) && !encoding.startsWith("UTF-16")) || /^application\/pdf/i.test(contentType))
    throw refusal(`${url.href} is binary data (${contentType || "of no stated type"}), so it cannot be shown as text.`)
  const decoded = new TextDecoder(encoding).decode(body)
  const text = isHtml && format !== "html" ? await convert(decoded, page, outputBytes, signal) : decoded
  const shown = firstBytes(text, withoutNote(outputBytes))
  const truncated = shown.length < text.length
  return {
    output: truncated ? `${shown}… (The rest of the page is cut.)` : text || "(no text)",
    metadata: { truncated },
  }
}
