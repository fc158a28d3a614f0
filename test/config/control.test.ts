import { redactConfig } from "keelson/host"
import { expect, it } from "vitest"
import { load, local, refusal } from "./scratch.js"

const provider = { own: { ...local, models: { main: {}, small: {}, other: {} } } }
const key = { ANTHROPIC_API_KEY: "sk-ant-not-a-key" }
const judgeOf = async (settings, env = {}) => redactConfig(await load({ "keelson.json": settings }, env)).control.judge
const haiku = expect.stringMatching(/^anthropic\/claude-haiku/)

it.each([
  ["the demo model", {}, {}, false],
  ["a custom provider", { provider }, {}, false],
  ["a custom provider, with a vendor's key about", { provider }, key, false],
  ["a vendor", {}, key, haiku],
  ["a vendor's id at another address", {}, { ...key, ANTHROPIC_BASE_URL: "http://127.0.0.1:9" }, false],
  ["a vendor whose whitelist lacks it", { provider: { anthropic: { whitelist: ["big"] } } }, key, false],
  ["small_model", { provider, small_model: "own/small" }, {}, "own/small"],
  ["both settings", { provider, small_model: "own/small", control: { judge: "own/other" } }, {}, "own/other"],
  ["false", { small_model: "anthropic/small", control: { judge: false } }, key, false],
])("the judge, given %s", async (_, settings, env, judge) => {
  expect(await judgeOf(settings, env)).toEqual(judge)
})

it.each([
  [{ judge: "own/none" }, /control\.judge.*has no model "none"/],
  [{ judge: "small" }, /control\.judge.*provider\/model/],
  [{ phrases: [{ phrase: " ", intent: "redirect" }] }, /control\.phrases.*at least one word/],
  [{ phrases: [{ phrase: "", intent: "redirect" }] }, /control\.phrases.*at least one word/],
  [{ phrases: [{ phrase: '"belay"', intent: "redirect" }] }, /control\.phrases.*outside quotes/],
  [{ phrases: [{ phrase: "belay", intent: "stop" }] }, /control\.phrases.*redirect/],
])("refuses %j", async (control, message) => {
  expect(await refusal({ "keelson.json": { provider, control } })).toMatch(message)
})

it("takes its patience from a variable", async () => {
  const { control } = await load({ "keelson.json": { provider, control: { patience: "{env:MS}" } } }, { MS: "250" })
  expect(control.patience).toBe(250)
})

it("warns of a small_model that nothing serves", async () => {
  const { control, warnings } = await load({ "keelson.json": { provider, small_model: "gone/small" } })
  expect(control.judge).toBeUndefined()
  expect(warnings).toEqual([expect.stringMatching(/small_model.*has no effect: no provider "gone"/)])
})

it("carries holds, phrases and an agent's delivery", async () => {
  const control = { holds: false, phrases: [{ phrase: "belay that", intent: "redirect" }] }
  const config = await load({ "keelson.json": { control, agent: { build: { delivery: "steer" } } } })
  expect(config).toMatchObject({ control, warnings: [] })
  expect(config.agents[0].delivery).toBe("steer")
})
