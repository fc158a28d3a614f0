export { decodeCodexEvents, decodeCodexLine } from "./decode.js"
export { CodexEvent, CodexItem, CodexUsage, codexVersion } from "./events.js"
export { RunEvent, toRunEvent } from "./neutral.js"
