// Fails if imports go round in a circle among a package's files or its folders, types included, or if a
// folder of the engine imports one that is not above it.
import { readdirSync, readFileSync } from "node:fs"
import { dirname, join, sep } from "node:path"

const engine = join("packages", "engine", "src", sep)
const order = `domain catalog ai-sdk foreign ports machine transcript request control retry permissions compaction
  feed store execution run-state recovery timers subagents sessions report`.split(/\s+/)

const sourcesOf = (name) => {
  const root = join("packages", name, "src")
  const files = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((file) => /\.tsx?$/.test(file))
  return files.map((file) => join(root, file))
}
const importsOf = (file) => {
  const found = readFileSync(file, "utf8").matchAll(/(?:from |import[ (])"(\.[^"]+)"/g)
  return Array.from(found, ([, path]) => ({ file, target: join(dirname(file), path) }))
}
const files = readdirSync("packages").flatMap(sourcesOf)
const imports = files.flatMap(importsOf)
const faults = []

/** The files at the top put the folders together, and come last. */
const rank = (path) => {
  const [folder, file] = path.slice(engine.length).split(sep)
  return file === undefined ? order.length : order.indexOf(folder)
}
for (const file of files)
  if (file.startsWith(engine) && rank(file) === -1) faults.push(`${file}: its folder has no place in the order`)
for (const { file, target } of imports)
  if (file.startsWith(engine) && target.startsWith(engine) && rank(target) > rank(file))
    faults.push(`${file}: imports ${target}, which comes after it`)

/** `unitOf` says what a path counts as. Imports inside one unit are no circle. */
const findCircles = (among, unitOf) => {
  const uses = new Map(among.map(({ file }) => [unitOf(file), new Set()]))
  for (const { file, target } of among) uses.get(unitOf(file)).add(unitOf(target))
  const seen = new Set()
  const visit = (unit, trail) => {
    if (trail.includes(unit)) faults.push(`Circle: ${[...trail.slice(trail.indexOf(unit)), unit].join(" → ")}`)
    if (seen.has(unit)) return
    seen.add(unit)
    for (const next of uses.get(unit) ?? []) if (next !== unit) visit(next, [...trail, unit])
  }
  for (const unit of uses.keys()) visit(unit, [])
}
const asImported = (file) => file.replace(/\.tsx?$/, ".js")
const topFolder = (file) => join(...asImported(file).split(sep).slice(0, 4))
findCircles(imports, asImported)
findCircles(imports, topFolder)

for (const fault of faults) console.error(fault)
process.exit(faults.length > 0 ? 1 : 0)
