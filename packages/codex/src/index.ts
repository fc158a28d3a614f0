export * from "./backend/index.js"
export * from "./exec/index.js"
export * from "./router/index.js"
