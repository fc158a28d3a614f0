/** A second witness for an owner, whose lock says nothing once its file has been deleted, moved or replaced. */
import { randomBytes } from "node:crypto"
import { readdirSync, readlinkSync } from "node:fs"
import { hostname } from "node:os"
import * as Predicate from "effect/Predicate"
import * as Result from "effect/Result"

/** Host, pid and a random suffix. Only such a name is ever made into a path. */
export const ownerName = /^([\w.-]{0,64})-(\d{1,10})-[\da-f]{12}$/

const thisHost = () =>
  hostname()
    .replace(/[^\w.-]/g, "_")
    .slice(0, 64)

export const newName = () => `${thisHost()}-${process.pid}-${randomBytes(6).toString("hex")}`

const exists = (pid: number): boolean => {
  try {
    return process.kill(pid, 0)
  } catch (cause) {
    return Predicate.hasProperty(cause, "code") && cause.code === "EPERM"
  }
}

/** The paths that a process has open, deleted ones included. Only Linux tells, and only of the user's own processes. */
const openFiles = (pid: number): ReadonlyArray<string> | undefined => {
  const folder = `/proc/${pid}/fd`
  const pathOf = (fd: string) => Result.getOrUndefined(Result.try(() => readlinkSync(`${folder}/${fd}`))) ?? []
  return Result.getOrUndefined(Result.try(() => readdirSync(folder).flatMap(pathOf)))
}

/** Whether an owner still holds the file that it locked. A pid alone would not do: it is reused, and outlives an engine. */
export const stillHoldsItsFile = (owner: string, fileIsMissing: boolean): boolean => {
  const [, host, digits] = ownerName.exec(owner) ?? []
  const pid = Number(digits)
  if (!(pid > 0) || !exists(pid)) return false
  // A crash leaves the file in place, so a reused pid hardly ever meets a missing one.
  return (
    openFiles(pid)?.some((path) => path.includes(owner)) ??
    (fileIsMissing && host === thisHost() && pid !== process.pid)
  )
}
