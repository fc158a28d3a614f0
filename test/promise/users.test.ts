import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { Schema } from "effect"
import { open, tool } from "keelson/promise"
import { describe, expect, it, onTestFinished } from "vitest"
import { echo } from "../server/harness.js"

const until = async (events, type) => {
  for await (const event of events) if (event.type === type) return event.properties
}
const ids = (infos) => infos.map(({ id }) => id).toSorted()
const refused = (attempt, _tag, field = "") =>
  expect(Promise.try(attempt)).rejects.toMatchObject({ _tag, message: expect.stringContaining(field) })

describe.each(["memory", "sqlite"])("users, in %s", (storage) => {
  const start = async () => {
    const directory = mkdtempSync(join(tmpdir(), "keelson-users-"))
    const seen = []
    const pay = tool({
      name: "pay",
      description: "Pays.",
      input: Schema.Struct({}),
      approval: true,
      answeredBy: "user",
      run: (_, { user }) => (seen.push(`run ${user}`), "paid"),
    })
    const options = {
      model: echo,
      tools: [pay],
      hooks: { afterTool: (_, { user }) => void seen.push(`afterTool ${user}`) },
      ...(storage === "sqlite" && { database: join(directory, "a.db") }),
    }
    const keelson = await open(options)
    onTestFinished(async () => (await keelson.close(), rmSync(directory, { recursive: true })))
    const acme = keelson.tenant("acme")
    const [ada, bob] = [acme.user("ada"), acme.user("bob")]
    const { id } = await ada.create({ key: "chat" })
    return { keelson, options, acme, ada, bob, id, seen }
  }

  it("each has their own sessions, keys, message ids and usage", async () => {
    const { acme, ada, bob, id } = await start()
    const [bobs, nobodys] = [await bob.create({ key: "chat" }), await acme.create({ key: "chat" })]
    await ada.prompt(id, { text: "one", messageID: "m" })
    expect(await bob.usage()).toEqual({ tokens: 0, cost: 0 })
    expect((await bob.prompt(bobs.id, { text: "two", messageID: "m" })).text).toBe("echo: two")
    expect(ids(await ada.list())).toEqual([id])
    expect(ids(await acme.list())).toEqual(ids([{ id }, bobs, nobodys]))
    for (const other of [id, nobodys.id]) await refused(() => bob.get(other), "SessionNotFound")
    expect((await ada.usage()).tokens + (await bob.usage()).tokens).toBe((await acme.usage()).tokens)
  })

  it("a guest speaks as themselves, forks for themselves, and cannot share or remove", async () => {
    const { acme, ada, bob, id } = await start()
    const child = await ada.create({ parentID: id })
    await ada.prompt((await ada.create()).id, { text: "private", messageID: "m" })
    await ada.share(id, ["bob"])
    expect(ids(await bob.list())).toEqual(ids([{ id }, child]))
    expect((await bob.find(id)).id).toBe(id)
    await bob.prompt(id, { text: "hi", messageID: "m" })
    expect((await bob.promptAsync(id, { text: "hi", messageID: "m" }))._tag).toBe("Duplicate")
    expect((await ada.messages(id)).messages[0].info.user).toBe("bob")
    const fork = await bob.fork(id)
    expect([fork.user, fork.sharedWith]).toEqual(["bob", undefined])
    expect((await acme.fork(id)).user).toBeUndefined()
    await refused(() => bob.share(id, ["eve"]), "InvalidInput", "user")
    await refused(() => bob.remove(id), "InvalidInput", "user")
    await refused(() => bob.prompt(id, { text: "hi", user: "ada" }), "InvalidInput", "user")
    await bob.erase()
    expect(await bob.list()).toEqual([])
    expect(await acme.list()).toHaveLength(4)
  })

  it("a call is for the user who caused it, whoever has spoken since", async () => {
    const { ada, bob, id, seen } = await start()
    await ada.share(id, ["bob"])
    const deferred = until(ada.events(), "call.deferred")
    await bob.promptAsync(id, "use pay")
    const call = await deferred
    await ada.prompt(id, "also, hello")
    await refused(() => ada.decide(call.id, { approved: true }), "NotFound")
    const idle = until(ada.events(), "input.settled")
    await bob.decide(call.id, { approved: true })
    await idle
    expect(seen).toEqual(["run bob", "afterTool bob"])
  })

  it("taking a share away ends the streams, at another engine too", async () => {
    const { keelson, options, ada, id } = await start()
    const other = storage === "sqlite" ? await open(options) : keelson
    onTestFinished(() => other.close())
    const bob = other.tenant("acme").user("bob")
    await ada.share(id, ["bob"])
    await bob.prompt(id, "hi")
    const streams = [bob.events(), bob.events({ sessionID: id })]
    for (const stream of streams) await stream.next()
    await ada.share(id, [])
    await refused(() => bob.messages(id), "SessionNotFound")
    await ada.prompt(id, "secret")
    for (const stream of streams)
      expect((await Array.fromAsync(stream)).map(({ type }) => type)).toEqual(["session.deleted"])
  })

  it.each(["share", "erase"])("a guest's waiting prompts go with their %s, and the owner's stay", async (how) => {
    const { acme, ada, bob, id } = await start()
    await ada.share(id, ["bob"])
    await ada.promptAsync(id, "hang")
    const leave = async (who) => [
      await who.promptAsync(id, { text: "next", delivery: "queue" }),
      await who.schedule(id, "later", { at: Date.now() + 3_600_000 }),
      await who.schedule(id, "yearly", { cron: "0 9 1 7 *" }),
    ]
    const [bobs, adas] = [await leave(bob), await leave(ada)]
    await (how === "share" ? ada.share(id, []) : bob.erase())
    for (const { messageID } of bobs) expect(await acme.settled(id, messageID)).toEqual({ _tag: "Withdrawn" })
    const waiting = [...(await acme.queue(id)).inputs, ...(await acme.scheduled(id))]
    expect(waiting.map(({ messageID }) => messageID)).toEqual(adas.map(({ messageID }) => messageID))
  })

  it("an erase withdraws what the host sent in the user's name to a session that they never had", async () => {
    const { keelson, acme, bob, id } = await start()
    const foreign = (await keelson.tenant("other").create()).id
    for (const session of [id, foreign])
      await keelson.schedule(session, { text: "yearly", user: "bob" }, { cron: "0 9 1 7 *" })
    await bob.erase()
    expect([(await acme.scheduled(id)).length, (await keelson.scheduled(foreign)).length]).toEqual([0, 1])
  })

  it("bad input names its field", async () => {
    const { keelson, acme, ada, id } = await start()
    for (const name of ["", undefined]) await refused(() => acme.user(name), "InvalidInput", "user")
    await refused(() => keelson.user("ada"), "InvalidInput", "user")
    await refused(() => ada.user("bob"), "InvalidInput", "user")
    await refused(() => keelson.create({ user: "ada" }), "InvalidInput", "user")
    for (const users of [[""], "bob", Array.from({ length: 101 }, (_, n) => `u${n}`)])
      await refused(() => ada.share(id, users), "InvalidInput", "users")
  })
})
