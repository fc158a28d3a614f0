export * from "../../../host/src/layers/engine.js"
