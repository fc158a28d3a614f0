/** libpq's password file: lines of `host:port:database:user:password`, of which the first that matches counts. */
import { readFileSync, statSync } from "node:fs"

const field = String.raw`((?:\\.|[^:\\])*)`
const entry = new RegExp(`^${Array(5).fill(field).join(":")}`)
const unescape = (text: string) => text.replace(/\\(.)/g, "$1")

export const passwordFromFile = (path: string, wanted: ReadonlyArray<string>, warn: (text: string) => void) => {
  const stats = statSync(path, { throwIfNoEntry: false })
  if (!stats?.isFile()) return undefined
  if (process.platform !== "win32" && stats.mode & 0o077) {
    warn(`The password file ${path} is not read, because others have access to it. Give it mode 0600.`)
    return undefined
  }
  for (const line of new TextDecoder().decode(readFileSync(path)).split(/\r?\n/)) {
    const fields = entry.exec(line)?.slice(1) ?? []
    const matches = (value: string, at: number) => fields[at] === "*" || unescape(fields[at] ?? "") === value
    if (fields[4] !== undefined && wanted.every(matches)) return unescape(fields[4])
  }
  return undefined
}
