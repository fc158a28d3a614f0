export * from "./backend/index.js"
export * from "./check/index.js"
export * from "./client/index.js"
export * from "./server/index.js"
