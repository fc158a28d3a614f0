/** Opens the desk as the server starts, so that unfinished refunds go on before anyone visits. */
export const register = async () => {
  if (process.env.NEXT_RUNTIME === "nodejs") await (await import("./app/server.ts")).start()
}
