export { chatCompletions } from "./chat-completions/model.js"
export { demoModel } from "./demo/model.js"
export type { ModelOptions } from "./options.js"
