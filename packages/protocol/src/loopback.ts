/** Fetch options that keep a request to this machine away from a proxy, which would take it for its own and see the key. */
export const directIfLocal = (url: string): { readonly proxy?: false } =>
  /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/.test(URL.parse(url)?.hostname ?? "") ? { proxy: false } : {}
