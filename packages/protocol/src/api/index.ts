export * from "./api.js"
export * from "./catalog.js"
export { Forbidden, type HttpError, InternalError, statusOf, toErrorBody, Unauthorized } from "./errors.js"
export * from "./shapes.js"
