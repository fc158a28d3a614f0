export { CannotRoute, CodexRouter, type CodexRouterOptions, type Guard } from "./router.js"
