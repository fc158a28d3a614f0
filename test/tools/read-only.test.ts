import { expect, it } from "vitest"
import { readListing } from "../../packages/tools/src/mcp/listing.js"

it("an MCP tool is read-only only if its hint is true", () => {
  const hints = [{ readOnlyHint: true }, { readOnlyHint: false }, { readOnlyHint: "true" }, null, undefined]
  const { descriptors } = readListing(hints.map((annotations, index) => ({ name: `t${index}`, annotations })))
  expect(descriptors.filter(({ readOnly }) => readOnly).map(({ name }) => name)).toEqual(["t0"])
})
