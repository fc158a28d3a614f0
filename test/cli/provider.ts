/** A project whose configured model is a script. */
import { cut, failWith, FakeProvider, hang as wait, say } from "keelson/testing"
import { onTestFinished } from "vitest"
import { makeWorld } from "./world.js"

export { call, say } from "keelson/testing"

export const cutAfter = (content: string) => [say(content), cut("truncated")]

export const hang = [say("Working"), wait()]

export const refuse = (status: number, code: string, message: string) =>
  failWith({ status, headers: { "x-request-id": "req_42" }, body: { error: { code, message } } })

export const worldWith = async (...steps) => {
  const world = makeWorld()
  const otherwise = refuse(400, "unscripted", "No reply is scripted")
  const provider = await FakeProvider.start({ steps, otherwise }, { strict: false })
  onTestFinished(provider.close)
  const fake = { options: { baseURL: provider.baseURL }, models: { one: {} } }
  world.write("keelson.json", JSON.stringify({ model: "fake/one", provider: { fake } }))
  return { ...world, requests: provider.requests, called: provider.called }
}
