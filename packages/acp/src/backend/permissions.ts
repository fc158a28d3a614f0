/** Puts an agent's permission request in the terms of keelson's rules, and the verdict in the agent's. */
import type { PermissionOption, RequestPermissionOutcome } from "@agentclientprotocol/sdk"
import * as Effect from "effect/Effect"
import * as Predicate from "effect/Predicate"
import * as Struct from "effect/Struct"
import type { Access, CallSite, Tool } from "keelson/engine"
import type { Metadata } from "keelson/protocol"
import { fieldAt } from "../field-at.js"
import { type Call, commandOf, describeCall, diffOf, pathsOf } from "./calls.js"

/** A call of a built-in tool that would need the same permission. */
type Likeness = readonly [tool: string, subject: string, input: Metadata]

const likenessesOf = (permission: string, call: Call): ReadonlyArray<Likeness> => {
  if (permission === "edit") return pathsOf(call).map((filePath) => ["write", filePath, { filePath, content: "" }])
  if (permission === "read") return pathsOf(call).map((filePath) => ["read", filePath, { filePath }])
  const command = commandOf(call)
  if (permission !== "bash" || command === undefined) return []
  const workdir = [fieldAt(call.rawInput, "workdir"), fieldAt(call.rawInput, "cwd")].find(Predicate.isString)
  return [["bash", command, { command, ...(workdir && { workdir }) }]]
}

export const accessFor = (call: Call, site: CallSite, tools: ReadonlyArray<Tool>) => {
  const { name: permission, title, input } = describeCall(call)
  const unsure = (pattern: string): ReadonlyArray<Access> => [
    { permission, patterns: [pattern], always: [], unsure: true, metadata: input },
  ]
  const judge = ([name, subject, input]: Likeness) =>
    tools
      .find((tool) => tool.name === name)
      ?.prepare(input, site)
      .pipe(
        Effect.flatMap(({ access }) => access),
        Effect.orElseSucceed(() => unsure(subject)),
      ) ?? Effect.succeed(unsure(subject))
  const likenesses = likenessesOf(permission, call)
  const needs = likenesses.length > 0 ? Effect.forEach(likenesses, judge) : Effect.succeed([unsure(title || "*")])
  const diff = diffOf(call)
  // The likeness writes nothing, so its own diff would show a change that the agent does not make.
  const shown = ({ metadata = {} }: Access) => ({
    ...Struct.omit(metadata, ["diff", "diffOmitted", "filediff"]),
    ...diff,
  })
  return Effect.map(needs, (all) => all.flat().map((access) => ({ ...access, metadata: shown(access) })))
}

/** "Always" comes last: it would put the agent's later calls beyond keelson's rules. */
const choices = { allow: ["allow_once", "allow_always"], reject: ["reject_once", "reject_always"] }

export const outcomeOf = (options: ReadonlyArray<PermissionOption>, allowed: boolean): RequestPermissionOutcome => {
  const [option] = choices[allowed ? "allow" : "reject"].flatMap((kind) => options.filter((each) => each.kind === kind))
  return option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" }
}
