/** The events of a workflow's operations, and the signals that they wait for. */
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import * as P from "keelson/protocol"
import { Text } from "#internal/protocol"
import { waitOfOperation } from "../waits.js"

const { Boolean, Finite, String, Unknown, optional, TaggedStruct: event } = Schema

/** `part` tells a `once`'s later tries, their waits and its undo from its first try. */
const operation = { partID: String, name: String, part: optional(String) }
export type OperationRef = Schema.Struct<typeof operation>["Type"]

export const operationKey = ({ name, part = "" }: Omit<OperationRef, "partID">): string => `${part}/${name}`

export const OperationOutcome = Schema.Union([
  Schema.TaggedStruct("Value", { value: optional(Unknown) }),
  /** `fields` are the error's own. A `defect` has none, and its cause is in the log. */
  Schema.TaggedStruct("Error", { message: Text, fields: optional(P.Metadata), defect: optional(Boolean) }),
  /** The effect happened, and its result could not be stored. */
  Schema.TaggedStruct("Unstorable", { message: Text }),
  Schema.TaggedStruct("Unknown", {}),
  Schema.TaggedStruct("Withdrawn", {}),
])
export type OperationOutcome = typeof OperationOutcome.Type

export const operationEvents = [
  /** An approval's request and a subagent's task follow in the same commit. */
  event("OperationBegan", {
    ...operation,
    kind: Schema.Literals(["once", "undo", "approve", "agent", ...Struct.keys(waitOfOperation)]),
    undoable: optional(Boolean),
    until: optional(Finite),
  }),
  /** `signalled` says that it has read the oldest signal of its name. */
  event("OperationEnded", { ...operation, outcome: OperationOutcome, signalled: optional(Boolean) }),
  /** From now on it only undoes. Its call then ends with `error`. One that has ended before is opened again as `rewound`. */
  event("WorkflowStopped", {
    id: String,
    error: Text,
    withdrawn: optional(Boolean),
    rewound: optional(
      Schema.Struct({
        messageID: String,
        callID: String,
        tool: String,
        input: P.Metadata,
        since: Finite,
        user: optional(String),
        agent: optional(String),
        /** The subagent's session in which it ran. Its undoing is stored here. */
        ranIn: optional(String),
      }),
    ),
  }),
  /** It was parked, and turned out to have more to do. */
  event("CallWoken", { id: String }),
  /** `key` is the name under which the journal finds it. */
  event("Signalled", { name: String, value: Unknown, key: optional(String) }),
] as const
