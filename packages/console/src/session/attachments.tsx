/** Files that go with a prompt: chosen, dropped or pasted. */
import { useEffect, useRef, useState } from "preact/hooks"
import { Action } from "../widgets/action.js"
import { Icon, IconButton } from "../widgets/icon.js"
import { type Attached, filesOf, setFiles } from "./draft.js"

const megabyte = 1024 * 1024
// Providers take no larger picture. In base64 the total stays within the server's default limit for a request.
const limits = { picture: 5, total: 10 }
export const attachmentLimits = `Pictures up to ${limits.picture} MB each, PDFs and text files, ${limits.total} MB in all`

const isPicture = (mime: string) => /^image\/(png|jpeg|gif|webp)$/.test(mime)
const bytesOf = ({ url }: Attached) => Math.floor((url.replace(/=+$/, "").length - url.indexOf(",") - 1) * 0.75)
const size = (bytes: number) =>
  bytes < megabyte ? `${Math.ceil(bytes / 1024)} KB` : `${(bytes / megabyte).toFixed(1)} MB`

const dataUrl = (blob: Blob) =>
  new Promise<string>((resolve, reject) => {
    const reader = new FileReader()
    reader.addEventListener("loadend", () =>
      typeof reader.result === "string" ? resolve(reader.result) : reject(reader.error),
    )
    reader.readAsDataURL(blob)
  })

/** A browser names a type by the file's ending, and takes TypeScript for video, so text is told by its content. */
const asText = async (file: File): Promise<Blob | undefined> => {
  const bytes = new Uint8Array(await file.arrayBuffer())
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()] ?? "utf-8"
  const text = new TextDecoder(encoding).decode(bytes)
  return text.includes("\0") || text.includes("\ufffd") ? undefined : new Blob([text], { type: "text/plain" })
}

/** Gives the reason if it cannot. */
const attachOne = async (id: string, file: File): Promise<string | undefined> => {
  if (file.size === 0) return "it is empty"
  if (isPicture(file.type) && file.size > limits.picture * megabyte)
    return `it is ${size(file.size)}, and a picture may be ${limits.picture} MB at most`
  if (filesOf(id).reduce((sum, other) => sum + bytesOf(other), file.size) > limits.total * megabyte)
    return `a prompt's files may come to ${limits.total} MB at most`
  const blob = isPicture(file.type) || file.type === "application/pdf" ? file : await asText(file)
  if (!blob) return "it is not a PNG, JPEG, GIF or WebP picture, a PDF, or text in UTF-8"
  const url = await dataUrl(blob)
  setFiles(id, [...filesOf(id), { type: "file", mime: blob.type, url, filename: file.name }])
  return undefined
}

/** Attaches all that it can, and gives a sentence for each of the others. */
export const attach = async (id: string, files: ReadonlyArray<File>): Promise<string> => {
  const refusals: Array<string> = []
  for (const file of files) {
    const reason = await attachOne(id, file).catch(() => "it cannot be read, or is a folder")
    if (reason) refusals.push(`${file.name} was not attached: ${reason}.`)
  }
  return refusals.join("\n")
}

/** Office programs put a picture of the copied text beside the text, which is what was meant. */
export const pastedFiles = ({ clipboardData: data }: ClipboardEvent): ReadonlyArray<File> =>
  !data || (data.types.includes("text/html") && data.types.includes("text/plain")) ? [] : [...data.files]

/** The whole window takes a drop, since the browser would leave the page for a file that missed. Gives whether one hovers. */
export const useDrop = (take: (files: ReadonlyArray<File>) => void): boolean => {
  const [hovering, setHovering] = useState(false)
  useEffect(() => {
    const onDrag = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return
      event.preventDefault()
      setHovering(event.type === "dragover")
      if (event.type === "drop") take([...event.dataTransfer.files])
    }
    const listening = new AbortController()
    for (const type of ["dragover", "dragleave", "drop"] as const) document.addEventListener(type, onDrag, listening)
    return () => listening.abort()
  }, [])
  return hovering
}

export const AttachButton = ({ take }: { take: (files: ReadonlyArray<File>) => void }) => {
  const chooser = useRef<HTMLInputElement>(null)
  return (
    <>
      <IconButton icon="attach" label="Attach files" onClick={() => chooser.current?.click()} />
      <input
        ref={chooser}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget: input }) => {
          take([...(input.files ?? [])])
          // Otherwise the same file could not be chosen twice running.
          input.value = ""
        }}
      />
    </>
  )
}

export const Attachments = ({ id, files }: { id: string; files: ReadonlyArray<Attached> }) =>
  files.length === 0 ? null : (
    <ul class="attached" aria-label="Attachments" title={attachmentLimits}>
      {files.map((file) => (
        <li key={file}>
          {isPicture(file.mime) && file.url.startsWith("data:") ? <img src={file.url} alt="" /> : <Icon name="file" />}
          <span class="clipped">
            {file.filename ?? file.mime} <small>{size(bytesOf(file))}</small>
          </span>
          <Action
            class="quiet square"
            label={`Remove ${file.filename ?? file.mime}`}
            subject={`${files.length}`}
            run={async () =>
              setFiles(
                id,
                filesOf(id).filter((other) => other !== file),
              )
            }
          >
            <Icon name="close" />
          </Action>
        </li>
      ))}
    </ul>
  )
