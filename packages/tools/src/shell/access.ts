/** What the permission rules must allow for a command line. */
import { isAbsolute, resolve } from "node:path"
import type { Access, CallSite } from "keelson/engine"
import { externalAccess, fileAccess, locate, type Location, under } from "../paths.js"
import { alwaysFor } from "./always.js"
import { type Survey, surveyLine } from "./survey.js"
import type { Argument } from "./wrappers.js"

const maxMoves = 4

const distinct = <A>(items: ReadonlyArray<A>): Array<A> => [
  ...new Map(items.map((item) => [JSON.stringify(item), item])).values(),
]

/** Every folder that the line may be in at some point, since any `cd` may fail or be skipped. */
const possibleFolders = ({ moves, repeats }: Survey, start: string): ReadonlyArray<string> | undefined => {
  if (moves.length > (repeats ? 0 : maxMoves)) return undefined
  let folders = [start]
  for (const move of moves) {
    if (move === undefined) return undefined
    folders = folders.flatMap((folder) => [folder, resolve(folder, move)])
  }
  return folders
}

const writeAccess = (
  file: Argument,
  folders: ReadonlyArray<string> | undefined,
  call: CallSite,
): ReadonlyArray<Access> => {
  const paths = isAbsolute(file.value) ? [file.value] : folders?.map((folder) => under(folder, file.value))
  if (file.literal && paths) return paths.flatMap((path) => fileAccess("edit", locate(path, call)))
  const unknown = { patterns: [file.text], always: [], unsure: true, metadata: { filepath: file.text } }
  return ["external_directory", "edit"].map((permission) => ({ permission, ...unknown }))
}

export const shellAccess = (command: string, folder: Location, call: CallSite): ReadonlyArray<Access> => {
  const survey = surveyLine(command)
  const folders = possibleFolders(survey, folder.path)
  const files = distinct([
    ...externalAccess(folder),
    ...survey.writes.flatMap((file) => writeAccess(file, folders, call)),
  ])
  const patterns = distinct(survey.commands.map((words) => words.join(" ")))
  const shell: Access = {
    permission: "bash",
    patterns: patterns.length > 0 ? patterns : [command],
    always: survey.unsure ? [] : distinct(survey.commands.flatMap(alwaysFor)),
    unsure: survey.unsure,
    metadata: { command, workdir: folder.path },
  }
  const having = (permission: string) => files.filter((access) => access.permission === permission)
  return [...having("external_directory"), shell, ...having("edit")]
}
