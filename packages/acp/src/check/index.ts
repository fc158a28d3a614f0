export { type CheckOptions, type CheckReport, runCheck, type StageReport } from "./run-check.js"
export { defaultPrompts, type Subject } from "./stages.js"
