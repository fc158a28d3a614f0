export { type ConfigError, fieldError, type FieldPath } from "../../../host/src/config/document.js"
