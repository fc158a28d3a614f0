/** What differs between Bun and Node and is needed by several packages. It is no part of the public API. */
export { patientFetch } from "./fetch.js"
export { type Address, type Handler, type Listening, listen } from "./listen.js"
