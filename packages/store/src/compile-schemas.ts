/** The compiled command runs code that is made at run time slowly, so its build puts Effect's static output in place of this file. */
import * as SchemaJITCompiler from "effect/schema/SchemaJITCompiler"
import type * as SchemaAST from "effect/SchemaAST"

export const install = (asts: ReadonlyArray<SchemaAST.AST>): void => asts.forEach(SchemaJITCompiler.enable)
