import { assert, it } from "@effect/vitest"
import { Effect } from "effect"
import { SessionNotFound } from "keelson/protocol"
import { withStandIn } from "./harness.js"

it.live("a permission can be answered under its session's address", () =>
  Effect.gen(function* () {
    const replies: Array<unknown> = []
    const sessions = {
      get: (id) => (id === "ses_1" ? Effect.succeed({ id }) : Effect.fail(new SessionNotFound({ message: "gone" }))),
      replyPermission: (...reply) => Effect.sync(() => void replies.push(reply)),
    }
    const { send } = yield* withStandIn({ sessions })
    const answered = yield* send("POST", "/session/ses_1/permissions/per_1", { response: "always" })
    const lost = yield* send("POST", "/session/ses_2/permissions/per_1", { response: "once" })
    assert.deepStrictEqual([answered.body, lost.status, replies], [true, 404, [["per_1", "always"]]])
  }),
)
