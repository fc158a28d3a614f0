import { expect, it } from "@effect/vitest"
import { Effect, Schema, Stream } from "effect"
import { KeelsonClient } from "keelson/client"
import { Tool } from "keelson/engine"
import { echo } from "../server/harness.js"
import { serve, until } from "./harness.js"

const input = Schema.Struct({ cents: Schema.optional(Schema.Finite) })
const tools = [
  Tool.make({
    name: "refund",
    description: "Pays.",
    input,
    approval: true,
    run: ({ cents }) => Effect.succeed(`paid ${cents}`),
  }),
  Tool.make({ name: "locate", description: "Is answered from outside.", input }),
]

const start = Effect.fnUntraced(function* (models = echo) {
  const { url, sessions } = yield* serve({ models, tools })
  const client = yield* KeelsonClient.make({ url })
  const { id } = yield* client.create({ tenant: "acme", key: "chat-1", metadata: { plan: "pro" } })
  yield* client.open(id)
  yield* until(client, ({ views, connection }) => connection.type === "live" && views.get(id)?.type === "ready")
  return { url, sessions, client, id }
})

const outputs = ({ views }, id) =>
  views.get(id).messages.flatMap(({ parts }) => parts.flatMap(({ state }) => state?.output ?? []))

it.live("an approval reaches an early client and a late one, and is decided once", () =>
  Effect.gen(function* () {
    const { url, client, id } = yield* start()
    yield* client.submit(id, "use refund")
    const { approvals } = yield* until(client, (state) => state.approvals.length)
    const late = yield* KeelsonClient.make({ url })
    expect((yield* until(late, (state) => state.approvals.length)).approvals).toEqual(approvals)
    expect(yield* client.api.request.approvals({ query: { tenant: "acme" } })).toEqual(approvals)
    expect(yield* client.api.request.approvals({ query: { tenant: "other" } })).toEqual([])
    const body = JSON.stringify({ approved: true, inputs: { cents: 5 } })
    const misspelt = yield* Effect.promise(() =>
      fetch(`${url}/approval/${approvals[0].id}/decision`, { method: "POST", body }),
    )
    expect(yield* Effect.promise(() => misspelt.text())).toMatch(/inputs.*InvalidInput/)
    yield* late.decide(approvals[0].id, { approved: true, by: "manager", input: { cents: 5 } })
    const done = yield* until(client, (state) => outputs(state, id).length)
    expect([done.approvals, outputs(done, id)]).toEqual([[], ["paid 5"]])
    expect((yield* Effect.flip(client.decide(approvals[0].id, { approved: false })))._tag).toBe("NotFound")
  }),
)

it.live("an outside call takes its result, and an abort withdraws the next", () =>
  Effect.gen(function* () {
    const { client, id } = yield* start()
    yield* client.submit(id, "use locate")
    const { calls } = yield* until(client, (state) => state.calls.length)
    expect(yield* client.api.request.calls({ query: { sessionID: id } })).toEqual(calls)
    yield* client.submitResult(calls[0].id, { city: "Oslo" })
    const done = yield* until(client, (state) => outputs(state, id).length && !state.statuses.has(id))
    expect([done.calls, outputs(done, id)]).toEqual([[], ['{"city":"Oslo"}']])
    yield* client.submit(id, "use locate")
    yield* until(client, (state) => state.calls.length)
    yield* client.abort(id)
    expect((yield* until(client, (state) => !state.statuses.has(id))).calls).toEqual([])
  }),
)

it.live("scheduled prompts keep the server's order, and leave when withdrawn or due", () =>
  Effect.gen(function* () {
    const { client, id } = yield* start()
    const tomorrow = Date.now() + 86_400_000
    const last = yield* client.schedule(id, "last", { at: new Date(tomorrow + 1) })
    const first = yield* client.schedule(id, "first", { at: tomorrow })
    const { views } = yield* until(client, (state) => state.views.get(id).scheduled.length === 2)
    expect(views.get(id).scheduled).toEqual(yield* client.api.input.scheduled({ params: { sessionID: id } }))
    yield* client.withdraw(id, first.messageID)
    yield* client.schedule(id, "now", { at: 0 })
    const after = yield* until(client, (state) => state.views.get(id).messages.length === 2)
    expect(after.views.get(id).scheduled.map(({ messageID }) => messageID)).toEqual([last.messageID])
  }),
)

it.live("a tenant is listed, metered and erased alone", () =>
  Effect.gen(function* () {
    const { client, sessions, id } = yield* start()
    const { session, tenant } = client.api
    const other = yield* client.create({ tenant: "other" })
    expect((yield* client.create({ tenant: "acme", key: "chat-1" })).id).toBe(id)
    expect((yield* session.list({ query: { tenant: "acme" } })).body).toMatchObject([{ id, metadata: { plan: "pro" } }])
    yield* sessions.prompt(id, { text: "hi" })
    expect(yield* tenant.usage({ query: { tenant: "acme" } })).toEqual(yield* sessions.tenant("acme").usage())
    yield* tenant.erase({ params: { tenant: "acme" } })
    expect((yield* session.list({ query: {} })).body).toMatchObject([{ id: other.id }])
  }),
)

it.live("a format gives info.structured, and wire-only fields stay out of the engine", () =>
  Effect.gen(function* () {
    const stream = (request) =>
      Stream.make(
        { type: "tool-call", callID: "call_1", name: request.tools.at(-1).name, arguments: '{"total":3}' },
        { type: "finish", reason: "tool-calls" },
      )
    const { client, id } = yield* start({ ...echo, stream })
    const schema = { type: "object", properties: { total: { type: "number" } }, required: ["total"] }
    const payload = { text: "add", variant: "default", format: { type: "json_schema", schema } }
    const { info } = yield* client.api.input.prompt({ params: { sessionID: id }, payload })
    expect(info.structured).toEqual({ total: 3 })
  }),
)
