export {
  type AgentClient,
  AgentFailed,
  type ClientOptions,
  connectAgent,
  type Decision,
  replyText,
} from "./agent-client.js"
export * from "./transport.js"
