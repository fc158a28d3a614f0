export { acpBackend, type AcpBackendOptions } from "./backend.js"
