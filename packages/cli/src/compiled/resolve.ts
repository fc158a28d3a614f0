/** Compiled code is at no place on disk, so this stands in for `import.meta.resolve`. The launcher names the package. */
import { pathToFileURL } from "node:url"

const { KEELSON_PACKAGE: folder = "" } = process.env
delete process.env.KEELSON_PACKAGE

Object.assign(globalThis, { resolveInPackage: (id: string) => pathToFileURL(Bun.resolveSync(id, folder)).href })
