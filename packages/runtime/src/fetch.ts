/** Both runtimes' `fetch` give up after five minutes of silence, and a model or a tool may well be silent for longer. */

interface Dispatcher {
  dispatch(options: object, handler: unknown): boolean
}

/** Node's `fetch` is undici, which keeps its dispatcher here. A host may have put its own there, for a proxy. */
const globalDispatcher = (): Dispatcher => {
  const contract = Number.parseInt(process.versions.undici ?? "") >= 8 ? 2 : 1
  return Reflect.get(globalThis, Symbol.for(`undici.globalDispatcher.${contract}`))
}

const dispatcher: Dispatcher = {
  dispatch: (options, handler) =>
    globalDispatcher().dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler),
}

/** Options for `fetch` that leave it to the caller how long to wait. Each runtime ignores the other's. */
export const patientFetch: RequestInit & { readonly timeout: false; readonly dispatcher: object } = {
  timeout: false,
  dispatcher,
}
