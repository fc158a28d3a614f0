export { codexBackend, type CodexBackendOptions, type CodexSandbox } from "./backend.js"
export type { Environment } from "./process.js"
