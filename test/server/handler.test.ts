/** The handler behind a host's sign-in, alone and mounted in real frameworks. */
import { once } from "node:events"
import { createServer } from "node:http"
import { getRequestListener } from "@hono/node-server"
import { Context, Effect } from "effect"
import express from "express"
import { Hono } from "hono"
import { mount } from "hono/mount"
import { connect } from "keelson/client"
import { Engine } from "keelson/engine"
import { open } from "keelson/promise"
import { handler, nodeListener } from "keelson/server"
import { expect, onTestFinished, test, vi } from "vitest"
import { echo } from "./harness.js"

const authorize = async ({ headers }) => ({ tenant: headers.get("x-customer") })
const headers = { "x-customer": "acme" }
const at = (path, init = {}) => new Request(`http://shop.example${path}`, { headers, ...init })

const start = async () => {
  const keelson = await open({ model: echo, limits: { requestBytes: 10_000 } })
  onTestFinished(keelson.close)
  return keelson
}

// Hono's Node adapter replaces the global `Request` and `Response` with ones that do not work on Bun.
const listen = process.versions.bun ? nodeListener : getRequestListener

const mounts = {
  "Hono's mount": (make) => listen(new Hono().all("/agent/*", mount(make())).fetch),
  "a Hono route": (make) => {
    const api = make("/agent/")
    return listen(new Hono().all("/agent/*", ({ req }) => api(req.raw)).fetch)
  },
  Express: (make) => express().use("/agent", nodeListener(make())),
  "Express after express.json()": (make) =>
    express()
      .use(express.json())
      .use("/agent", nodeListener(make("/agent"))),
}

test.each(Object.entries(mounts))("the client chats through %s", { timeout: 30_000 }, async (_, serve) => {
  const keelson = await start()
  const server = createServer(serve((basePath) => keelson.handler({ authorize, basePath }))).listen(0, "127.0.0.1")
  await once(server, "listening")
  const url = `http://127.0.0.1:${server.address().port}/agent`
  const client = connect({ url, headers: async () => headers })
  onTestFinished(async () => {
    await client.close()
    server.close().closeAllConnections()
  })
  const { id } = await client.create({ key: "chat" })
  client.open(id)
  await client.submit(id, "héllo")
  await vi.waitFor(() => expect(JSON.stringify(client.getSnapshot().views.get(id))).toContain("echo: héllo"), 20_000)
  expect((await keelson.get(id)).tenant).toBe("acme")
  expect((await fetch(`${url}/session`)).status).toBe(401)
  const body = JSON.stringify({ title: "x".repeat(20_000) })
  const json = { ...headers, "content-type": "application/json" }
  expect((await fetch(`${url}/session`, { method: "POST", headers: json, body })).status).toBe(413)
})

test.each([
  [() => undefined, 401],
  [() => ({ tenant: undefined }), 401],
  [() => ({ admin: true }), 200],
  [() => ({ tenant: "" }), 500],
  [() => ({ admin: "yes" }), 500],
  [() => ({ admin: true, tenant: "acme" }), 500],
  [() => true, 500],
  [() => Promise.reject(new Error("secret")), 500],
  [() => JSON.parse("secret"), 500],
])("authorize %s gives %i", async (given, status) => {
  const response = await (await start()).handler({ authorize: given })(at("/config"))
  expect([response.status, response.headers.get("www-authenticate")]).toEqual([status, null])
  expect(await response.text()).not.toContain("secret")
})

test("a foreign page cannot use the customer's cookie", async () => {
  const api = (await start()).handler({ authorize, allowedOrigins: ["https://app.example"] })
  const post = async (more) => (await api(at("/session", { method: "POST", headers: { ...headers, ...more } }))).status
  expect(await post({ origin: "https://other.example" })).toBe(403)
  expect(await post({ origin: "null" })).toBe(403)
  expect(await post({ origin: "https://shop.example" })).toBe(200)
  expect(await post({ origin: "https://app.example" })).toBe(200)
  expect(await post({ origin: "https://proxy.example", "sec-fetch-site": "same-origin" })).toBe(200)
})

test("a stream ends when its client leaves or keelson closes", async () => {
  const keelson = await start()
  const api = keelson.handler({ authorize })
  const left = new AbortController()
  const first = await api(at("/event", { signal: left.signal }))
  const second = await api(at("/event"))
  const ended = first.text().catch(() => "")
  left.abort()
  await ended
  const rest = second.text()
  await keelson.close()
  expect(await rest).toContain("server.connected")
  expect((await api(at("/session"))).status).toBe(503)
  expect((await keelson.handler({ authorize })(at("/session"))).status).toBe(503)
})

test("a handler without authorize is refused", async () => {
  const keelson = await start()
  expect(() => keelson.handler({})).toThrow(/authorize/)
})

test("with Effect, authorize may use a service", () =>
  Effect.gen(function* () {
    const Customer = Context.Service("Customer")
    const made = handler({ authorize: () => Customer.useSync((tenant) => ({ tenant })) })
    const api = yield* Effect.provideService(made, Customer, "acme")
    const created = yield* Effect.promise(async () => (await api(at("/session", { method: "POST" }))).json())
    expect(created.tenant).toBe("acme")
  }).pipe(Effect.scoped, Effect.provide(Engine.layer({ models: echo })), Effect.runPromise))

test("an import under a base path has its own size limit", async () => {
  const keelson = await start()
  const api = keelson.handler({ authorize: () => ({ admin: true }), basePath: "/agent" })
  const post = (path, body) => api(at(`/agent${path}`, { method: "POST", body }))
  const { id } = await (await post("/session", "{}")).json()
  await post(`/session/${id}/message`, JSON.stringify({ text: "a".repeat(9000) }))
  const exported = await (await api(at(`/agent/session/${id}/export`))).text()
  await api(at(`/agent/session/${id}`, { method: "DELETE" }))
  expect((await post("/session", exported)).status).toBe(413)
  expect((await post("/session/import", exported)).status).toBe(200)
})
