import { expect, it } from "vitest"
import { makeWorld } from "../cli/world.js"

it("serves the console behind the password, under a strict policy, and lets a browser keep it", async () => {
  const { url, banner } = await makeWorld().serve({ env: { KEELSON_SERVER_PASSWORD: "sesame" } })
  expect(banner).toContain(`Console: ${url}/`)
  const headers = { authorization: `Basic ${btoa("keelson:sesame")}` }
  const types = { "/": "text/html", "/console/main.js": "text/javascript", "/console/main.css": "text/css" }
  for (const [path, type] of Object.entries(types)) {
    expect((await fetch(url + path)).headers.get("www-authenticate")).toMatch(/^Basic/)
    const page = await fetch(url + path, { headers })
    expect(page.headers.get("content-type")).toContain(type)
    expect(page.headers.get("content-security-policy")).toMatch(/^default-src 'none'.*frame-ancestors 'none'/)
    const again = await fetch(url + path, { headers: { ...headers, "if-none-match": page.headers.get("etag") } })
    expect(again.status).toBe(304)
  }
})
