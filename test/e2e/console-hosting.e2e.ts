import { expect, it } from "@effect/vitest"
import { Effect, Schema } from "effect"
import { Tool } from "keelson/engine"
import { consolePages } from "../../packages/cli/src/serve/console-pages.js"
import { serve } from "../client/harness.js"
import { echo } from "../server/harness.js"
import { newPage } from "./console-world.js"

const refund = Tool.make({
  name: "refund",
  description: "Pays.",
  input: Schema.Struct({}),
  approval: true,
  run: () => Effect.succeed("paid"),
})

it.live("the console refuses an approval with a reason, and withdraws a scheduled prompt", () =>
  Effect.gen(function* () {
    const { url, sessions } = yield* serve({ models: echo, tools: [refund] }, { pages: yield* consolePages })
    const { id } = yield* sessions.create({ title: "Order 7" })
    yield* sessions.schedule(id, { text: "<b>follow up</b>" }, { at: Date.now() + 86_400_000 })
    yield* sessions.promptAsync(id, { text: "use refund" })
    yield* Effect.promise(async () => {
      const page = await newPage()
      await page.goto(url)
      await page
        .getByRole("link", { name: /Order 7/ })
        .first()
        .click()
      await page.getByLabel("Reason", { exact: true }).fill("too much")
      await page.getByRole("button", { name: "Refuse" }).click()
      await page.getByText("refund refused by keelson console").waitFor()
      const scheduled = page.getByRole("region", { name: "Scheduled" })
      await scheduled.getByText("<b>follow up</b>").waitFor()
      await scheduled.getByRole("button", { name: "Withdraw" }).click()
      await scheduled.waitFor({ state: "detached" })
    })
    expect(yield* sessions.scheduled(id)).toEqual([])
    expect(yield* sessions.timeline(id)).toContainEqual(
      expect.objectContaining({ outcome: "refused", reason: "too much" }),
    )
  }),
)
