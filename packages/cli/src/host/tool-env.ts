export * from "../../../host/src/layers/tool-env.js"
