/** The support desk in Chromium, built and started as a user would. DESK_SCREENSHOTS names a folder for pictures of each state. */
import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { newPage } from "./console-world.js"
import { freePort } from "./free-port.js"

const checkout = join(import.meta.dirname, "../..")
const output = (script) => execFileSync(join(checkout, script), { encoding: "utf8" }).trim()

/** A project that has keelson installed, with the desk copied into it. */
const install = () => {
  const project = mkdtempSync(join(tmpdir(), "keelson-desk-"))
  onTestFinished(() => rmSync(project, { recursive: true }))
  const desk = join(project, "desk")
  const link = (from, to) =>
    execFileSync("sh", ["-c", 'cp -al "$0/node_modules" "$1" 2>/dev/null || cp -af "$0/node_modules" "$1"', from, to])
  cpSync(join(checkout, "examples/support-desk"), desk, { recursive: true })
  link(checkout, project)
  link(output("scripts/install-desk.sh"), desk)
  execFileSync("npm", ["run", "-s", "build"], { cwd: checkout })
  for (const path of ["package.json", "dist"])
    cpSync(join(checkout, path), join(project, "node_modules/keelson", path), { recursive: true })
  return desk
}

it("a refund is paid once, through approval, a kill -9, a regenerate and a reload", { timeout: 240_000 }, async () => {
  const cwd = install()
  const [node, port] = [output("scripts/find-node.sh"), freePort()]
  const url = `http://127.0.0.1:${port}`
  const env = { PATH: `${dirname(node)}:${process.env.PATH}`, HOME: cwd, NEXT_TELEMETRY_DISABLED: "1" }
  const next = "node_modules/next/dist/bin/next"
  execFileSync(node, [next, "build"], { cwd, env, stdio: "inherit" })
  const start = async () => {
    const server = spawn(node, [next, "start", "-H", "127.0.0.1", "-p", `${port}`], { cwd, env, stdio: "inherit" })
    const exited = once(server, "exit")
    const kill = (signal) => (server.kill(signal), exited)
    onTestFinished(() => kill("SIGKILL"))
    await expect.poll(async () => (await fetch(url)).status, { timeout: 30_000 }).toBe(200)
    return kill
  }
  const paid = () => readFileSync(join(cwd, "payments.jsonl"), "utf8").match(/H-\d+/g)
  const problems = []
  const click = (page, name) => page.getByRole("button", { name }).last().click()
  const sees = async (page, text) => {
    await page.getByText(text).last().waitFor()
    expect(await page.locator("body").innerText()).not.toMatch(/tool-|-requested|output-|[{}]|undefined/)
  }
  let pictures = 0
  const picture = async (page) => {
    if (!process.env.DESK_SCREENSHOTS) return
    const name = join(process.env.DESK_SCREENSHOTS, String(++pictures).padStart(2, "0"))
    for (const [colorScheme, width] of [
      ["dark", 390],
      ["light", 1200],
    ] as const) {
      await page.emulateMedia({ colorScheme })
      await page.setViewportSize({ width, height: 780 })
      await page.screenshot({ path: `${name}-${colorScheme}.png` })
    }
  }
  const signIn = async (name, greeting) => {
    const page = await newPage()
    page.on("pageerror", (error) => problems.push(error.stack))
    await page.goto(url)
    await picture(page)
    await click(page, name)
    await sees(page, greeting)
    await picture(page)
    return page
  }

  const kill = await start()
  const [ada, grace] = [await signIn("Ada", "Hello Ada"), await signIn("Grace", "No refund is waiting.")]
  await click(ada, "Refund my storm jacket")
  await sees(ada, "Waiting for a manager to approve")
  expect(await ada.getByRole("button", { name: "Confirm refund" }).count()).toBe(0)
  await sees(grace, "Waiting for a manager to approve")
  await picture(grace)
  await click(grace, "Approve")
  await sees(ada, "Sending the money")
  await expect.poll(paid).toEqual(["H-1042"])
  await kill("SIGKILL")
  await sees(ada, "Reconnecting")
  await picture(ada)

  const stop = await start()
  await sees(ada, "five working days.")
  const regenerated = ada.waitForResponse((response) => response.request().method() === "POST")
  await click(ada, "Answer again")
  expect((await regenerated).status()).toBe(200)
  await ada.reload()
  await sees(ada, "five working days.")
  await sees(ada, "Receipt R-5001")
  expect(await ada.getByRole("region", { name: "Refund" }).count()).toBe(1)
  expect(paid()).toEqual(["H-1042"])

  await click(ada, "Refund my wool socks")
  await sees(ada, "Waiting for confirmation")
  await picture(ada)
  await click(ada, "Confirm refund")
  await sees(ada, "Receipt R-5002")
  await ada.getByRole("button", { name: "Answer again" }).waitFor()

  await click(ada, "Any care tips?")
  await sees(ada, "Here is how")
  await click(ada, "Stop")
  await sees(ada, "Reply stopped")
  await picture(ada)
  await click(ada, "Edit")
  await ada.getByLabel("Message").fill("Is there an outage?")
  await click(ada, "Save")
  await sees(ada, "we could not answer")
  await sees(grace, "Got no answer")
  await picture(grace)
  await click(grace, "Try again")
  await sees(grace, "ready to help.")
  await grace.locator("[aria-busy=false]").waitFor()
  await grace.getByLabel("Your reply").fill("Sorry about that, Ada.")
  await click(grace, "Send")
  await sees(ada, "Grace Lin, manager")
  await picture(ada)

  const ben = await signIn("Ben", "Hello Ben")
  const card = (index) => ben.getByRole("region", { name: "Refund" }).nth(index)
  await click(ben, "Refund my trail tent")
  await click(grace, "Decline")
  await sees(ben, "could not approve this refund.")
  await click(ben, "Refund my camp lantern")
  await sees(ben, "Waiting for confirmation")
  await click(ben, "Any care tips?")
  await sees(ben, "Here is how")
  await click(ben, "Stop")
  await card(1).getByText("no money was sent").waitFor()
  await picture(ben)
  await click(ben, "Refund my camp lantern")
  await click(ben, "Confirm refund")
  await expect.poll(paid).toContain("H-1057")
  await click(ben, "Stop")
  await card(2).getByText("already on its way").waitFor()
  await ben.reload()
  await card(2).getByText("Receipt R-5003").waitFor()
  await card(1).getByText("This order has been refunded").waitFor()
  await picture(ben)
  await click(grace, "Ben Okafor")
  await sees(grace, "already on its way")
  await picture(grace)
  expect(paid()).toEqual(["H-1042", "H-1041", "H-1057"])

  // The open pages must not keep the server from stopping.
  expect(await stop("SIGINT")).toEqual([0, null])
  await sees(grace, "These lists may be out of date.")
  expect(problems).toEqual([])
})
