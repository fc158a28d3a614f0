/** Work that gets a process of its own, so that its memory and CPU time stay out of the measuring one. */
import { join } from "node:path"
import { check, present } from "./wait.js"

export const programCommand = (name: string): string[] => [
  process.execPath,
  "--no-orphans",
  join(import.meta.dir, "..", "programs", `${name}.ts`),
]

/** A program takes its input as one JSON argument, and prints its result as JSON. */
export async function runProgram<Result>(name: string, input: object): Promise<Result> {
  const child = Bun.spawn([...programCommand(name), JSON.stringify(input)], { stdout: "pipe", stderr: "inherit" })
  const output = await new Response(child.stdout).text()
  check((await child.exited) === 0, `${name} exited with ${child.exitCode ?? child.signalCode}`)
  return JSON.parse(output)
}

export const programInput = <Input>(): Input => JSON.parse(present(process.argv[2], "the program's input"))
