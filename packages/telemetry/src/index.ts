export type { Env, OtlpOptions } from "./otlp.js"
export { Telemetry } from "./telemetry.js"
