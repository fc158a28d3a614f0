/** Reads any file that a person wrote as a config is read, with errors that name the file and the line. */
export { type Document, fieldError, type FieldPath, type Position } from "./config/document.js"
export { parseJsonc } from "./config/jsonc.js"
export { decodeText, firstFault, readText, unreadable } from "./config/text.js"
