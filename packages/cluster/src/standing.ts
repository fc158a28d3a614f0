/** Who may take a run in a cluster: the node that holds its session's shard, once its owner is gone. */
import * as EntityId from "effect/cluster/EntityId"
import { Sharding } from "effect/cluster/Sharding"
import * as Effect from "effect/Effect"
import { SqlClient } from "effect/sql/SqlClient"
import { Presence, RunState, type Standing } from "keelson/engine"
import { Roster } from "./roster.js"
import { wasNode } from "./starts.js"

export const holdsShard = (sharding: Sharding["Service"], sessionID: string): boolean =>
  sharding.hasShardId(sharding.getShardId(EntityId.make(sessionID), "default"))

const peer: Standing = { _tag: "Peer" }

export const makeRunState = Effect.gen(function* () {
  const sharding = yield* Sharding
  const roster = yield* Roster
  const sql = yield* SqlClient
  const presence = yield* Presence

  const standing = Effect.fnUntraced(function* (
    sessionID: string,
    owner: string | undefined,
  ): Effect.fn.Return<Standing> {
    if (owner === presence.self) return { _tag: "Mine" }
    if (!holdsShard(sharding, sessionID)) return peer
    if (owner === undefined) return { _tag: "Gone" }
    if (!(yield* roster.isAbsent(owner))) return peer
    const lastSeen = roster.lastSeen(owner)
    if (lastSeen !== undefined) return { _tag: "Gone", lastSeen }
    const liveness = yield* presence.check(owner)
    if (!liveness.alive) return { _tag: "Gone", lastSeen: liveness.lastSeen }
    // Connected, but never seen on the list: a node that froze before this one started, or no node at all.
    return (yield* wasNode(sql, owner)) ? { _tag: "Gone" } : peer
  })

  return RunState.of({ ...(yield* RunState.make), standing })
})
