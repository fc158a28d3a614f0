export type { Pages } from "./app.js"
export { type AccessOptions, type Caller, isLoopback, makeGuard } from "./guard.js"
export { CannotListen, PasswordRequired, Server, type ServerOptions } from "./server.js"
