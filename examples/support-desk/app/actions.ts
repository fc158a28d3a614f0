"use server"
import { cookies } from "next/headers"
import { redirect } from "next/navigation"
import type { Desk } from "../desk.ts"
import { personOf } from "../shops.ts"
import { desk, signedIn } from "./server.ts"

export const signIn = async (form: FormData) => {
  const id = form.get("person")
  const person = typeof id === "string" ? personOf(id) : undefined
  if (!person) redirect("/")
  const jar = await cookies()
  jar.set("person", person.id, { httpOnly: true, sameSite: "lax" })
  redirect(person.role === "manager" ? "/manager" : "/chat")
}

export const signOut = async () => {
  const jar = await cookies()
  jar.delete("person")
  redirect("/")
}

const settled = "That has already been dealt with."
const refusals: Record<string, string> = {
  SessionBusy: "The assistant is at work in this chat. Send this again in a moment.",
  NotFound: settled,
}

/** Gives the reason in a manager's words if the action was refused. */
const asManager = async (act: (shop: ReturnType<Desk["manage"]>) => Promise<unknown>) => {
  const person = await signedIn()
  if (person?.role !== "manager") redirect("/")
  try {
    return (await act((await desk()).manage(person))) === false ? settled : undefined
  } catch (error) {
    const refusal = error instanceof Error && "_tag" in error ? refusals[String(error._tag)] : undefined
    if (refusal) return refusal
    throw error
  }
}

export const decide = async (id: string, approved: boolean) => asManager((shop) => shop.decide(id, approved))
export const retry = async (chat: string) => asManager((shop) => shop.retry(chat))
export const reply = async (chat: string, text: string) => asManager((shop) => shop.reply(chat, text))
