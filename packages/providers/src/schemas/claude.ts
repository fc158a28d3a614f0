/** Claude refuses a request if a tool has a parameter with a name such as `$filter` or `page[size]`. */
import { type Fields, fieldsOf } from "../json.js"
import { portableSchema } from "./portable.js"

const plainName = /^[\w.-]{1,64}$/

const exactly = (name: string): string => `^${name.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")}$`

/** A pattern that only that name fits means the same, and the model's arguments need no renaming. */
export const claudeSchema = (parameters: Fields): Fields => {
  const schema = portableSchema(parameters)
  const all = Object.entries(fieldsOf(schema.properties))
  const odd = all.filter(([name]) => !plainName.test(name))
  if (odd.length === 0) return schema
  // Once more, for references to what has moved.
  return portableSchema({
    ...schema,
    properties: Object.fromEntries(all.filter(([name]) => plainName.test(name))),
    patternProperties: {
      ...fieldsOf(schema.patternProperties),
      ...Object.fromEntries(odd.map(([name, form]) => [exactly(name), { ...fieldsOf(form), title: name }])),
    },
  })
}
