export { codexBackend, type CodexBackendOptions, type CodexSandbox } from "./backend.js"
