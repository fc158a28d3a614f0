/** The shapes in which providers and gateways report an error under a good status, whatever their protocol. */
import { type Fields, fieldsOf, isFields } from "../json.js"

/** Healthy frames may carry `error: null`, `error: ""` or an object of blanks. */
export const holdsError = (error: unknown): boolean =>
  isFields(error) ? Object.values(error).some(Boolean) : Boolean(error)

export const isErrorFrame = (frame: Fields): boolean =>
  holdsError(frame.error) ||
  frame.type === "error" ||
  frame.type === "response.failed" ||
  frame.object === "error" ||
  // A bare code and message, as from DashScope.
  (!frame.choices && Boolean(frame.code) && typeof (frame.message ?? frame.msg) === "string") ||
  // MiniMax puts a status on every frame, and zero is success.
  Boolean(fieldsOf(frame.base_resp).status_code)
