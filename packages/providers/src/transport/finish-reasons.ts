/** Why a reply ended. Gateways pass one vendor's words through another's protocol, so all protocols share the table. */
import type { ModelEvent } from "keelson/engine"

export type Reason = Extract<ModelEvent, { type: "finish" }>["reason"]

const reasons: ReadonlyArray<readonly [RegExp, Reason]> = [
  [/malformed|unexpected_tool_call|too_many_tool_calls|^tool_use_failed$/i, "malformed"],
  [/length$|^max_\w*tokens$|^model_context_window_exceeded$/i, "length"],
  [/^(tool_calls|function_call|tool_use)$/i, "tool-calls"],
  [/^(stop|end_turn|eos|stop_sequence)$/i, "stop"],
]

/** Any other, such as `pause_turn`, is "other". */
export const reasonOf = (stated: string): Reason => reasons.find(([words]) => words.test(stated))?.[1] ?? "other"

export const isIncomplete = (reason: Reason): boolean => reason === "length" || reason === "malformed"

/** Many servers say "stop" after a call. Having made a call does not make a broken reply whole. */
export const finalReason = (stated: Reason, calledTools: boolean): Reason =>
  calledTools && !isIncomplete(stated) ? "tool-calls" : stated
