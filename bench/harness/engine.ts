/** The engine in this process, on SQLite, with a model that answers at once. */
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { Engine, type Model, type ModelEvent, type ModelRequest, type SessionsService } from "keelson/engine"
import { textOf } from "keelson/protocol"
import { Sqlite } from "keelson/store"
import { answerTo } from "./rig.js"
import { check } from "./wait.js"

export const finish: ModelEvent = { type: "finish", reason: "stop" }

export const answer = ({ messages }: ModelRequest): ModelEvent => {
  const prompt = messages.at(-1)?.content[0]
  return { type: "text", text: answerTo(prompt?.type === "text" ? prompt.text : "nothing") }
}

export const engineOn = (path: string, stream: Model["stream"] = (request) => Stream.make(answer(request), finish)) =>
  Engine.layer({ models: { providerID: "fake", modelID: "main", stream }, storage: Sqlite.layer({ path }) })

export const checkedTurn = (sessions: SessionsService, id: string, text: string) =>
  Effect.map(sessions.prompt(id, { text }), ({ message }) =>
    check(textOf(message) === answerTo(text), "a turn got the wrong answer"),
  )
