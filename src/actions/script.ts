// Finds the tool calls in a code-mode script, such as Codex's `exec` takes. The script is parsed, and never run.
import { type AnyNode, type MemberExpression, parse, type Program } from 'acorn'
import { fullAncestor } from 'acorn-walk'
import { keyOf, ScriptValues, UNKNOWN } from './script-values.ts'

export interface ScriptCall {
  /** Absent if the script picks the tool as it runs. */
  name?: string
  /** The inputs that the call is seen to get, one for each turn of a loop. */
  inputs: unknown[]
  /** The input as it is written at the call, with `UNKNOWN` for every variable. */
  template: unknown
}

export interface Script {
  calls: ScriptCall[]
  /** Every string in the script, in order. */
  strings: string[]
  /** The script takes a value that an earlier script stored, so its own strings do not tell all. */
  loadsValues: boolean
}

function parseScript(source: string): Program | undefined {
  try {
    return parse(source, { ecmaVersion: 'latest', allowAwaitOutsideFunction: true, allowReturnOutsideFunction: true })
  } catch {
    return undefined
  }
}

function memberName({ property, computed }: MemberExpression): string | undefined {
  return keyOf(property, computed)
}

/** `ancestors` ends with a mention of the `tools` object. */
function callsAt(ancestors: AnyNode[], values: ScriptValues): ScriptCall[] {
  const [tools, parent, grandparent] = [ancestors.at(-1), ancestors.at(-2), ancestors.at(-3)]
  const withUnknownInput = (name?: string): ScriptCall => ({ name, inputs: [UNKNOWN], template: UNKNOWN })
  if (parent?.type === 'VariableDeclarator' && parent.id.type === 'ObjectPattern')
    return parent.id.properties.map((property) =>
      withUnknownInput(property.type === 'Property' ? keyOf(property.key, property.computed) : undefined),
    )
  if (parent?.type !== 'MemberExpression' || parent.object !== tools) return [withUnknownInput()]
  const name = memberName(parent)
  if (grandparent?.type !== 'CallExpression' || grandparent.callee !== parent) return [withUnknownInput(name)]
  const [input] = grandparent.arguments
  return [{ name, inputs: input ? values.of(input) : [{}], template: input ? values.templateOf(input) : {} }]
}

/** Returns nothing if the source is not JavaScript. */
export function readScript(source: string): Script | undefined {
  const program = parseScript(source)
  if (!program) return undefined
  const values = new ScriptValues(program)
  const calls: ScriptCall[][] = []
  const strings: string[] = []
  let loadsValues = false
  fullAncestor(program, (node, _, ancestors) => {
    const isTools =
      node.type === 'Identifier' ? node.name === 'tools' : node.type === 'MemberExpression' && isGlobalTools(node)
    if (isTools) calls.push(callsAt(ancestors, values))
    if (node.type === 'Identifier' && /^(?:eval|Function)$/.test(node.name)) calls.push([{ inputs: [], template: {} }])
    if (node.type === 'Identifier' && node.name === 'load') loadsValues = true
    const value = node.type === 'Literal' || node.type === 'TemplateLiteral' ? values.templateOf(node) : undefined
    if (typeof value === 'string') strings.push(value)
  })
  return { calls: calls.flat(), strings, loadsValues }
}

function isGlobalTools(node: MemberExpression): boolean {
  return node.object.type === 'Identifier' && node.object.name === 'globalThis' && memberName(node) === 'tools'
}
