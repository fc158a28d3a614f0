/** A connection to an engine in this process. It recovers only the session that is prompted. */
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { Limits, Sessions } from "keelson/engine"
import { loadAndWarn } from "../load-host.js"
import { type Connection, unlessAnswered } from "./connection.js"

export const connectLocally = Effect.fnUntraced(function* (database: string | undefined) {
  const directory = process.cwd()
  const { layer: engine } = yield* loadAndWarn({ database, autoRecover: false })
  const host = yield* Layer.build(engine)
  const sessions = Context.get(host, Sessions)
  const connection: Connection = {
    promptLimitBytes: Context.get(host, Limits).requestBytes,
    create: (options) => sessions.create({ ...options, directory }),
    latest: (within) =>
      Effect.map(sessions.list({ directory: within, parentID: null, limit: 1 }), ([latest]) => latest),
    subscribe: (after) => sessions.subscribe({ after }),
    promptAsync: (sessionID, prompt) => sessions.promptAsync(sessionID, prompt),
    abort: (sessionID) => sessions.abort(sessionID),
    replyPermission: (requestID, reply) => unlessAnswered(sessions.replyPermission(requestID, reply)),
    replyQuestion: (requestID, answers) => unlessAnswered(sessions.replyQuestion(requestID, answers)),
    decide: (requestID, decision) => unlessAnswered(sessions.decide(requestID, decision)),
    rejectQuestion: (requestID) => unlessAnswered(sessions.rejectQuestion(requestID)),
  }
  return connection
})
