export { type ListenAddress, type NodeSettings, parseListenAddress } from "./address.js"
export { Cluster, type ClusterOptions } from "./cluster.js"
export { ClusterError } from "./cluster-error.js"
