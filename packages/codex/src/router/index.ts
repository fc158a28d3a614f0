export { CannotRoute, CodexRouter, type CodexRouterOptions } from "./router.js"
