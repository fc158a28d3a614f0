export { guardOllama } from "./transport/http-model.js"
