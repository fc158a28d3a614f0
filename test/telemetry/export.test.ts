import { expect, it, onTestFinished } from "vitest"
import { call, cutAfter, hang, refuse, say, worldWith } from "../cli/provider.js"

const fakeCollector = () => {
  const posts = []
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: async (request) => {
      posts.push({ path: new URL(request.url).pathname, headers: request.headers, text: await request.text() })
      return Response.json({})
    },
  })
  onTestFinished(() => void server.stop(true))
  const sent = (path) => posts.filter((post) => post.path === path).map(({ text }) => JSON.parse(text))
  const spans = () => sent("/v1/traces").flatMap((body) => body.resourceSpans[0].scopeSpans[0].spans)
  return { server, posts, sent, spans, env: { OTEL_EXPORTER_OTLP_ENDPOINT: server.url.origin } }
}

it("a run's spans and metrics reach the collector by exit, with none of its text", async () => {
  const collector = fakeCollector()
  const replies = [cutAfter("private"), call("glob", { pattern: "private" }), call("private_tool", {}), say("private")]
  const env = { ...collector.env, OTEL_EXPORTER_OTLP_HEADERS: "x-team=a%20b", OTEL_SERVICE_NAME: "mine" }
  expect((await (await worldWith(...replies)).start(["run", "private"], { env }).done).code).toBe(0)
  const spans = collector.spans()
  const nameOf = (id) => spans.find(({ spanId }) => spanId === id)?.name ?? ""
  expect(
    spans.map((span) => `${nameOf(span.parentSpanId)} > ${span.name}${span.status.code === 2 ? "!" : ""}`),
  ).toEqual([
    "step > chat one!",
    "step > chat one",
    "step > execute_tool glob",
    "invoke_agent > step",
    "step > chat one",
    "step > execute_tool _OTHER!",
    "invoke_agent > step",
    "step > chat one",
    "invoke_agent > step",
    " > invoke_agent",
  ])
  expect(JSON.stringify(collector.sent("/v1/metrics"))).toContain("keelson_retries_total")
  for (const { text, headers } of collector.posts) {
    expect(headers.get("x-team")).toBe("a b")
    expect(text).toContain('"mine"')
    expect(text).not.toContain("private")
  }
})

it("a collector that is down, or a malformed setting, gives one warning and fails nothing", async () => {
  const { server, env } = fakeCollector()
  await server.stop(true)
  const world = await worldWith(say("one"), say("two"))
  const down = await world.start(["run", "go"], { env }).done
  expect(down).toMatchObject({ code: 0, stdout: "one\n" })
  expect(down.stderr.match(/collector cannot be reached/g)).toHaveLength(1)
  const malformed = await world.start(["run", "go"], { env: { OTEL_EXPORTER_OTLP_ENDPOINT: "no url" } }).done
  expect(malformed).toMatchObject({ code: 0, stdout: "two\n", stderr: expect.stringContaining("malformed") })
})

it("GET /metrics counts what the server did, and asks for its password", async () => {
  const world = await worldWith(say("done"), refuse(401, "invalid_api_key", "Incorrect API key"))
  const env = { KEELSON_SERVER_PASSWORD: "open-sesame" }
  const { url } = await world.serve({ env })
  for (const text of ["one", "two"]) await world.start(["run", "--attach", url, text], { env }).done
  expect((await fetch(`${url}/metrics`)).status).toBe(401)
  const headers = { authorization: `Basic ${btoa("keelson:open-sesame")}` }
  const lines = (await (await fetch(`${url}/metrics`, { headers })).text()).split("\n")
  expect(new Set(lines).size).toBe(lines.length)
  for (const line of [
    "keelson_active_runs 0",
    'keelson_runs_total{ending="Finished"} 1',
    'keelson_failures_total{tag="AuthFailed"} 1',
    'keelson_settlements_total{settlement="Answered"} 1',
    'keelson_step_duration_seconds_count{model="fake/one"} 2',
    'keelson_step_duration_seconds_bucket{model="fake/one",le="+Inf"} 2',
  ]) {
    expect(lines).toContain(line)
  }
})

it("a run that a shutdown cuts short ends its spans, and its recovery is counted", async () => {
  const { env, spans } = fakeCollector()
  const world = await worldWith(hang, say("recovered"))
  const first = await world.serve({ env })
  const client = world.start(["run", "--attach", first.url, "go"])
  await world.called(1)
  expect(await (await fetch(`${first.url}/metrics`)).text()).toContain("keelson_active_runs 1\n")
  first.child.kill("SIGTERM")
  await first.done
  expect(spans().map(({ name }) => name)).toEqual(["chat one", "step", "invoke_agent"])
  const second = world.start(["serve", "--port", new URL(first.url).port], { env })
  await client.done
  const metrics = await (await fetch(`${first.url}/metrics`)).text()
  expect(metrics).toContain('keelson_recoveries_total{after="shutdown"} 1\n')
  expect(metrics).toContain("keelson_active_runs 0\n")
  second.child.kill("SIGTERM")
  await second.done
  expect(spans().filter(({ name }) => name === "chat one")).toHaveLength(2)
})
