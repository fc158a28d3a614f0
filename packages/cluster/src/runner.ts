/** This process as a runner of Effect Cluster, which places sessions, routes to them and notices failures. */
import * as NodeClusterSocket from "@effect/platform-node-shared/NodeClusterSocket"
import * as Cause from "effect/Cause"
import * as MessageStorage from "effect/cluster/MessageStorage"
import * as RunnerAddress from "effect/cluster/RunnerAddress"
import * as RunnerHealth from "effect/cluster/RunnerHealth"
import * as Runners from "effect/cluster/Runners"
import * as RunnerServer from "effect/cluster/RunnerServer"
import { RunnerStorage } from "effect/cluster/RunnerStorage"
import * as Sharding from "effect/cluster/Sharding"
import * as ShardingConfig from "effect/cluster/ShardingConfig"
import * as SqlRunnerStorage from "effect/cluster/SqlRunnerStorage"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import * as RpcSerialization from "effect/rpc/RpcSerialization"
import * as RpcServer from "effect/rpc/RpcServer"
import * as Schedule from "effect/Schedule"
import { SocketServer } from "effect/socket/SocketServer"
import { Presence } from "keelson/engine"
import { formatAddress, type ListenAddress } from "./address.js"
import { briefLogs } from "./brief-logs.js"
import { closingWithin } from "./closing.js"
import { ClusterError, reasonOf } from "./cluster-error.js"
import { makeRoster, Roster } from "./roster.js"
import { recordStart } from "./starts.js"

const configLayer = (listen: ListenAddress) =>
  ShardingConfig.layer({
    runnerAddress: Option.some(RunnerAddress.make(listen.host, listen.port)),
    // Every node must agree on this number, so it cannot change in a rolling upgrade.
    shardsPerGroup: 128,
    // Leases in a table lapse when a node freezes. Before PostgreSQL 14, advisory locks do not.
    shardLockDisableAdvisory: true,
    shardLockExpiration: "4 seconds",
    shardLockRefreshInterval: "1 second",
    refreshAssignmentsInterval: "500 millis",
    entityMessagePollInterval: "1 second",
    entityTerminationTimeout: "1 second",
    entityMaxIdleTime: "10 seconds",
    maxResidentEntities: "unbounded",
  })

const rosterLayer = Layer.effect(
  Roster,
  Effect.gen(function* () {
    const { self } = yield* Presence
    const storage = yield* SqlRunnerStorage.make({ prefix: "cluster" }).pipe(
      Effect.tap(() => recordStart(self)),
      // Nodes that start together race to create the tables, and the losers find them on the next try.
      Effect.sandbox,
      Effect.retry({ times: 5, schedule: Schedule.spaced("200 millis") }),
      Effect.mapError(
        (cause) =>
          new ClusterError({ message: `Cannot prepare the cluster's tables: ${reasonOf(Cause.squash(cause))}` }),
      ),
    )
    return yield* makeRoster(storage, self)
  }),
)

const portLayer = (listen: ListenAddress) =>
  Layer.catch(NodeClusterSocket.layerSocketServer, (error) => {
    const message = `Cannot listen for other nodes on ${formatAddress(listen)}: ${reasonOf(error)}`
    return Layer.effect(SocketServer, Effect.fail(new ClusterError({ message })))
  })

/**
 * Effect's RPC server can wait for ever to close if a peer hung up with requests in flight, as peers do to a node that
 * was frozen. Nothing depends on its answers, so the rest of the shutdown goes on without it.
 */
const serverLayer = closingWithin("250 millis", RunnerServer.layer)

/** A node must be on the list before it owns a run, or others would take it for dead. */
const joinLayer = Layer.effectDiscard(
  Roster.use((roster) => roster.joined).pipe(
    Effect.timeout("30 seconds"),
    Effect.mapError(() => new ClusterError({ message: "This node could not register in the database within 30 s." })),
  ),
)

export const runnerLayer = (listen: ListenAddress) =>
  joinLayer.pipe(
    Layer.provide(serverLayer),
    Layer.provideMerge(Sharding.layer),
    Layer.provide(Runners.layerRpc),
    Layer.provide([RpcServer.layerProtocolSocketServer, NodeClusterSocket.layerClientProtocol]),
    Layer.provide([
      portLayer(listen),
      RpcSerialization.layerSchemaBinary(),
      // The journal holds all that must last, and a lapsed lease is the only sign of failure.
      MessageStorage.layerNoop,
      RunnerHealth.layerNoop,
      Layer.effect(
        RunnerStorage,
        Roster.useSync((roster) => roster.storage),
      ),
    ]),
    Layer.provideMerge(rosterLayer),
    Layer.provide([configLayer(listen), briefLogs]),
  )
