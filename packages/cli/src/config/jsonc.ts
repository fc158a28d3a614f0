export * from "../../../host/src/config/jsonc.js"
