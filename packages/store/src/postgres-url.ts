/** Tells a PostgreSQL address from a file's path, and shows one safely. It loads no driver. */

export const isPostgresUrl = (database: string): boolean => /^postgres(ql)?:\/\//i.test(database)

/** Works on text, so that an address too malformed to parse loses its password too. */
export const withoutPassword = (url: string): string =>
  url
    .replace(/([?&])\w*password=[^&]*&?/gi, "$1")
    .replace(/^(\w+:\/\/[^:/]*):.*@/s, "$1@")
    .replace(/[?&]$/, "")
