import { assert, describe, it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { makeGuard, Server } from "keelson/server"
import { standIn, withStandIn } from "./harness.js"

const basic = (credentials: string) => `Basic ${Buffer.from(credentials).toString("base64")}`
const host = "127.0.0.1:4096"

describe("the guard", () => {
  it.each([
    [{}, { host }, undefined],
    [{}, { host: "LocalHost:1" }, undefined],
    [{}, { host: "[::1]:4096" }, undefined],
    [{}, { host, origin: `http://${host}` }, undefined],
    [{}, {}, "Forbidden"],
    [{}, { host: "page.example" }, "Forbidden"],
    [{}, { host: "127.0.0.1.page.example" }, "Forbidden"],
    [{}, { host: "localhost:1@page.example" }, "Forbidden"],
    [{}, { host: "192.0.2.1" }, "Forbidden"],
    [{}, { host, origin: "null" }, "Forbidden"],
    [{}, { host, origin: "" }, "Forbidden"],
    [{}, { host, origin: "http://127.0.0.1:3000" }, "Forbidden"],
    [{ hostname: "0.0.0.0" }, { host: "192.0.2.1:4096" }, undefined],
    [{ hostname: "0.0.0.0" }, { host: "page.example" }, "Forbidden"],
    [{ allowedHosts: ["Box.example"] }, { host: "box.example", origin: "https://box.example" }, undefined],
    [{ allowedOrigins: ["https://app.example/"] }, { host, origin: "https://app.example" }, undefined],
    [{ password: "pä:ss" }, { host, authorization: basic("opencode:pä:ss") }, undefined],
    [{ password: "pass" }, { host, authorization: basic("keelson:pass") }, undefined],
    [{ password: "pass" }, { host, authorization: basic("opencode:pas") }, "Unauthorized"],
    [{ password: "pass" }, { host, authorization: basic("root:pass") }, "Unauthorized"],
    [{ password: "pass" }, { host }, "Unauthorized"],
  ])("with %j, answers %j with %s", (options, headers, refusal) => {
    assert.strictEqual(makeGuard(options)({ url: "/", headers })?._tag, refusal)
  })

  it.live("refuses a foreign page before any route runs", () =>
    Effect.gen(function* () {
      const { send } = yield* withStandIn()
      for (const headers of [{ origin: "https://page.example" }, { host: "page.example" }]) {
        for (const method of ["POST", "OPTIONS"]) {
          const answer = yield* send(method, "/session", undefined, headers)
          assert.deepStrictEqual([answer.status, answer.body.data.tag], [403, "Forbidden"])
          assert.isNull(answer.headers.get("access-control-allow-origin"))
        }
      }
    }),
  )

  it.live("takes the password from a header or the query", () =>
    Effect.gen(function* () {
      const { send, client } = yield* withStandIn({ options: { password: "a~~~>" } })
      const token = btoa("opencode:a~~~>")
      assert.include(token, "+")
      assert.strictEqual((yield* Effect.flip(client.host.health()))._tag, "Unauthorized")
      assert.match((yield* send("GET", "/doc")).headers.get("www-authenticate")!, /^Basic/)
      assert.strictEqual((yield* send("GET", "/agent", undefined, { authorization: `Basic ${token}` })).status, 200)
      assert.strictEqual((yield* send("GET", `/agent?auth_token=${token}`)).status, 200)
      assert.strictEqual((yield* send("GET", `/agent?a=1&auth_token=${encodeURIComponent(token)}`)).status, 200)
    }),
  )

  it.live("lets an allowed origin preflight without the password, and read a refusal", () =>
    Effect.gen(function* () {
      const origin = "https://app.example"
      const { send } = yield* withStandIn({ options: { password: "pass", allowedOrigins: [origin] } })
      const asked = yield* send("OPTIONS", "/session", undefined, {
        origin,
        "access-control-request-headers": "prefer",
      })
      assert.strictEqual(asked.status, 204)
      assert.strictEqual(asked.headers.get("access-control-allow-headers"), "prefer")
      const refused = yield* send("GET", "/session", undefined, { origin })
      assert.deepStrictEqual([refused.status, refused.headers.get("access-control-allow-origin")], [401, origin])
    }),
  )

  it.live("will not open to the network without a password", () =>
    Effect.gen(function* () {
      const layer = Server.layer({ hostname: "0.0.0.0", port: 0, version: "1", password: "" })
      const error = yield* Effect.flip(Layer.build(Layer.provide(layer, standIn())))
      assert.strictEqual(error._tag, "PasswordRequired")
    }),
  )
})
