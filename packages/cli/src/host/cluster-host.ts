export * from "../../../host/src/layers/cluster.js"
