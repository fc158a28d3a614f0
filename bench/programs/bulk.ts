/** One request with a huge body or answer, away from the process that times the other sessions. */
import { programInput } from "../harness/program.js"
import { check } from "../harness/wait.js"

export interface Bulk {
  url: string
  path: string
  /** Makes it a POST, of an empty object or of this file. */
  post?: true | string
  /** The file to keep the answer in. */
  keep?: string
  /** A shorter answer cannot be the whole of it. */
  leastBytes: number
}

const { url, path, post, keep, leastBytes } = programInput<Bulk>()
const body = typeof post === "string" ? Bun.file(post) : "{}"
const response = await fetch(
  url + path,
  post ? { method: "POST", headers: { "content-type": "application/json" }, body } : {},
)
const answer = await response.bytes()
check(response.ok && answer.length >= leastBytes, `${path} gave ${response.status} and ${answer.length} bytes`)
if (keep) await Bun.write(keep, answer)
console.log("{}")
