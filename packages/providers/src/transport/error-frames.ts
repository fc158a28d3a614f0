/** The shapes in which providers and gateways report an error under a good status, whatever their protocol. */
import { type Fields, fieldsOf, isFields } from "../json.js"

/** Healthy frames may carry `error: null`, `error: ""` or an object of blanks. */
export const holdsError = (error: unknown): boolean =>
  isFields(error) ? Object.values(error).some(Boolean) : Boolean(error)

const shapes: ReadonlyArray<(frame: Fields) => boolean> = [
  (frame) => holdsError(frame.error),
  (frame) => frame.type === "error" || frame.object === "error" || frame.type === "response.failed",
  // A bare code and message, as from DashScope.
  (frame) => !frame.choices && Boolean(frame.code) && typeof (frame.message ?? frame.msg) === "string",
  // MiniMax puts a status on every frame, and zero is success.
  (frame) => Boolean(fieldsOf(frame.base_resp).status_code),
]

export const isErrorFrame = (frame: Fields): boolean => shapes.some((matches) => matches(frame))
