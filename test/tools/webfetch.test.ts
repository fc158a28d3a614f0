import { once } from "node:events"
import { createServer } from "node:http"
import { brotliCompressSync, gzipSync } from "node:zlib"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { builtinTools } from "keelson/tools"
import { onTestFinished } from "vitest"
import { isPublic, reachable } from "../../packages/tools/src/web/addresses.js"
import { webfetch } from "../../packages/tools/src/web/webfetch.js"
import { makeWorld } from "../engine/world.js"
import { workspace } from "./workspace.js"

const html = { "content-type": "text/html" }
const redirect = (location) => [302, { location }]

const site = async (pages, address = "127.0.0.1") => {
  const asked = []
  const server = createServer((request, response) => {
    asked.push(request.url)
    const [status, headers, body] = pages[request.url] ?? [404, {}]
    if (status === "hang") response.write("so far")
    else response.writeHead(status, headers).end(body)
  }).listen(0, address)
  await once(server, "listening")
  onTestFinished(() => server.close().closeAllConnections())
  const { port } = server.address()
  const host = `127.0.0.1:${port}`
  const w = workspace({}, { allowPrivate: [host] })
  const at = (path, more = {}) => ({ url: `http://${host}${path}`, ...more })
  return { ...w, asked, port, host, at }
}

it.each(
  `0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.31.0.1 192.168.0.1 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::7f00:1
  ::ffff:127.0.0.1 ::ffff:a00:1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 fd00::1 fe80::1%eth0 fec0::1 ff02::1`.split(
    /\s+/,
  ),
)("%s is not public", (address) => expect(isPublic(address)).toBe(false))

it.each(["8.8.8.8", "172.32.0.1", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"])("%s is public", (address) =>
  expect(isPublic(address)).toBe(true),
)

it("an exception names a host, a port or a range, and nothing else", () => {
  const allows = (entry, url, address) => reachable([entry])(new URL(url), address)
  expect(allows("Wiki", "https://wiki:8443", "10.0.0.1")).toBe(true)
  expect(allows("wiki:80", "https://wiki", "10.0.0.1")).toBe(false)
  expect(allows("::1", "http://[::1]:1", "::1")).toBe(true)
  expect(["10.9.9.9", "::ffff:10.0.0.1", "::1"].map((at) => allows("10.0.0.0/8", "http://a", at))).toEqual([
    true,
    true,
    false,
  ])
  for (const entry of ["*", "http://wiki", "10.0.0.0/40"]) expect(() => reachable([entry])).toThrow("expected a host")
})

it("gives HTML as Markdown, text or itself, whatever its compression and charset", async () => {
  const page = '<meta charset="latin1"><script>x()</script><h1>Café &copy;</h1><a href="b">next</a>'
  const bytes = Buffer.from(page, "latin1")
  const w = await site({
    "/d/a": [200, { ...html, "content-encoding": "gzip" }, gzipSync(bytes)],
    "/br": [
      200,
      { "content-type": "text/plain; charset=shift_jis", "content-encoding": "br" },
      brotliCompressSync(Buffer.from("93fa967b", "hex")),
    ],
  })
  expect(await w.output("webfetch", w.at("/d/a"))).toBe(`# Café ©\n\n[next](http://${w.host}/d/b)`)
  expect(await w.output("webfetch", w.at("/d/a", { format: "text" }))).toBe("Café ©\n\nnext")
  expect(await w.output("webfetch", w.at("/d/a", { format: "html" }))).toBe(page)
  expect(await w.output("webfetch", w.at("/br"))).toBe("日本")
})

it("attaches a picture, cuts a long page, and refuses what is beyond its bounds", async () => {
  const w = await site({
    "/png": [200, {}, Buffer.from("89504e470d0a1a0a00", "hex")],
    "/long": [200, html, "<p>some words</p>".repeat(100_000)],
    "/zip": [200, {}, "PK\0\0"],
    "/bomb": [200, { "content-encoding": "gzip" }, gzipSync(Buffer.alloc(6_000_000, "a"))],
    "/loop": redirect("/loop"),
    "/file": redirect("file:///nothing"),
    "/hang": ["hang"],
  })
  expect((await w.run("webfetch", w.at("/png"))).attachments).toMatchObject([{ mime: "image/png" }])
  const { output } = await w.run("webfetch", w.at("/long"))
  expect([output.length <= 51_200, output.endsWith("is cut.)")]).toEqual([true, true])
  const errors = { zip: "binary", bomb: "over 5242880 bytes", loop: "more than 5", file: "http://", none: "status 404" }
  for (const [path, error] of Object.entries(errors))
    expect(await w.error("webfetch", w.at(`/${path}`))).toContain(error)
  expect(await w.error("webfetch", w.at("/hang", { timeout: 0.05 }))).toContain("Timed out")
})

it("refuses loopback in any spelling, and after a redirect, unless it is listed", async () => {
  const inner = await site({})
  const outer = await site({ "/": redirect(`http://${inner.host}/`) })
  for (const host of ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
    expect(await outer.error("webfetch", { url: `http://${host}:${inner.port}/` })).toContain("private")
  expect(await outer.error("webfetch", outer.at("/"))).toContain("private")
  expect([outer.asked, inner.asked]).toEqual([["/"], []])
})

it("connects to the address that it checked, and checks again at each redirect", async () => {
  const w = await site({ "/": redirect("/next") }, "127.0.0.3")
  const answers = ["127.0.0.3", "127.0.0.2"]
  const tool = webfetch(["127.0.0.3/32"], 1000, async () => [{ address: answers.shift(), family: 4 }])
  const fetched = Effect.flatMap(tool.prepare({ url: `http://localhost:${w.port}/` }, w.context), (call) =>
    call.run(w.context),
  )
  expect((await Effect.runPromise(Effect.flip(fetched))).message).toContain("private")
  expect([w.asked, answers]).toEqual([["/"], []])
})

it("says why it could not connect", async () => {
  const w = await site({})
  const tool = webfetch(["localhost"], 1000, async () =>
    ["127.0.0.2", "127.0.0.3"].map((address) => ({ address, family: 4 })),
  )
  const fetched = Effect.flatMap(tool.prepare({ url: `http://localhost:${w.port}/` }, w.context), (call) =>
    call.run(w.context),
  )
  expect((await Effect.runPromise(Effect.flip(fetched))).message).toContain("ECONNREFUSED")
})

it.live("asks by default, follows a redirect on the approved host, and reports one that leaves it", () =>
  Effect.gen(function* () {
    const other = yield* Effect.promise(() => site({}))
    const { at, host } = yield* Effect.promise(() =>
      site({ "/a": redirect("/b"), "/b": redirect(`http://${other.host}/`) }),
    )
    const tools = builtinTools({ allowPrivate: ["127.0.0.1"] }).filter(({ name }) => name === "webfetch")
    const w = yield* makeWorld({ tools })
    yield* w.send("look it up")
    yield* w.call(["webfetch", at("/a")])
    const request = yield* w.hear("permission.asked")
    expect(request).toMatchObject({ permission: "webfetch", always: [`http://${host}/*`], metadata: at("/a") })
    yield* w.sessions.replyPermission(request.id, "once")
    expect((yield* w.nextCall).last).toContain(`redirects to http://${other.host}/, which was not fetched`)
    expect(other.asked).toEqual([])
  }),
)
