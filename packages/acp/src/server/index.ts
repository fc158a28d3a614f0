export { AcpAgent, type AcpAgentOptions, type AcpAgentService } from "./agent.js"
export { serveBytes } from "./bytes.js"
export { AcpCannotListen, type AcpListenOptions, serveWebSocket } from "./websocket.js"
export type { AttachServers, ClientMcpServer } from "./client-servers.js"
