/** What the permission rules must allow for a command line. */
import type { Access, CallSite } from "keelson/engine"
import { externalAccess, type Location } from "../paths.js"

export const shellAccess = (command: string, folder: Location, _call: CallSite): ReadonlyArray<Access> => [
  ...externalAccess(folder),
  { permission: "bash", patterns: [command], unsure: true, metadata: { command } },
]
