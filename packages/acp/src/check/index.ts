export {
  type CheckOptions,
  type CheckReport,
  runCheck,
  type StageReport,
  type Status as CheckStatus,
} from "./run-check.js"
export { defaultPrompts, type Subject } from "./stages.js"
