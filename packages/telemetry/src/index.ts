export type { OtlpOptions } from "./otlp.js"
export { Telemetry } from "./telemetry.js"
