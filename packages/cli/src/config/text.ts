export * from "../../../host/src/config/text.js"
