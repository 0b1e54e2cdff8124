// Works out what an expression of a script stands for, as far as constants, loops and simple helper functions show it.
// Scopes and later changes to a variable are not followed, so a verdict must not rest on these values alone.
import type { AnyNode, CallExpression, Function as FunctionNode, Program } from 'acorn'
import { full } from 'acorn-walk'
import { addTo, asList, valueAt } from '../model/json.ts'

/** Stands for a value that is known only when the script runs. In a shell line it reads as a variable. */
export const UNKNOWN = '${unknown}'

/** These limits keep a script from multiplying its values, or its strings, without end. */
const MAX_VALUES = 64
const MAX_STEPS = 100_000
const MAX_CHARACTERS = 1 << 24

export function keyOf(key: AnyNode, isComputed: boolean): string | undefined {
  if (key.type === 'Literal') return String(key.value)
  return key.type === 'Identifier' && !isComputed ? key.name : undefined
}

/** Every way to pick one value from each list. */
function combinations(lists: unknown[][]): unknown[][] {
  let picks: unknown[][] = [[]]
  for (const list of lists) {
    if (list.length === 1) for (const pick of picks) pick.push(list[0])
    else picks = picks.flatMap((pick) => list.map((value) => [...pick, value])).slice(0, MAX_VALUES)
  }
  return picks
}

const isFunction = (node: AnyNode | null | undefined): node is AnyNode & FunctionNode =>
  /Function/.test(node?.type ?? '')

type Values = () => unknown[]

export class ScriptValues {
  private readonly bindings = new Map<string, Values[]>()
  /** The variables that are being worked out, since one may be defined by itself. */
  private readonly pending = new Set<string>()
  private followsVariables = true
  private steps = 0
  private characters = 0

  constructor(program: Program) {
    const functions = new Map<string, FunctionNode>()
    const calls: CallExpression[] = []
    full(program, (node) => {
      if (node.type === 'CallExpression') calls.push(node)
      if (node.type === 'FunctionDeclaration' && node.id) functions.set(node.id.name, node)
      if (node.type === 'ForOfStatement' && node.left.type === 'VariableDeclaration')
        this.bind(node.left.declarations[0]?.id, () => this.elementsOf(node.right))
      if (node.type !== 'VariableDeclarator' || !node.init) return
      const { id, init } = node
      if (id.type === 'Identifier' && isFunction(init)) functions.set(id.name, init)
      else this.bind(id, () => this.of(init))
    })
    const parametersOf = (node: AnyNode | undefined): AnyNode[] =>
      (node?.type === 'Identifier' ? functions.get(node.name)?.params : isFunction(node) ? node.params : []) ?? []
    for (const { callee, arguments: args } of calls) {
      if (callee.type === 'MemberExpression' && /^(?:map|flatMap|forEach)$/.test(keyOf(callee.property, false) ?? ''))
        this.bind(parametersOf(args[0])[0], () => this.elementsOf(callee.object))
      else args.forEach((arg, index) => this.bind(parametersOf(callee)[index], () => this.of(arg)))
    }
  }

  /** The values that an expression is seen to take. There is at least one. */
  of(node: AnyNode): unknown[] {
    if (++this.steps > MAX_STEPS) throw new RangeError('the script is too involved')
    const values = this.valuesOf(node).slice(0, MAX_VALUES)
    return values.length > 0 ? values.map((value) => value ?? UNKNOWN) : [UNKNOWN]
  }

  /** The expression as it is written, with `UNKNOWN` for every variable and every choice. */
  templateOf(node: AnyNode): unknown {
    this.followsVariables = false
    const [value] = this.of(node)
    this.followsVariables = true
    return value
  }

  private elementsOf(node: AnyNode): unknown[] {
    return this.of(node).flatMap(asList)
  }

  private bind(pattern: AnyNode | null | undefined, values: Values): void {
    const bindPart = (part: AnyNode | null, key: string | number): void =>
      this.bind(part, () => values().map((value) => valueAt(value, [key])))
    if (pattern?.type === 'Identifier') addTo(this.bindings, pattern.name, values)
    if (pattern?.type === 'AssignmentPattern') this.bind(pattern.left, values)
    if (pattern?.type === 'ArrayPattern') pattern.elements.forEach(bindPart)
    if (pattern?.type !== 'ObjectPattern') return
    for (const property of pattern.properties)
      if (property.type === 'Property') bindPart(property.value, keyOf(property.key, property.computed) ?? '')
  }

  private join(parts: unknown[], separator = ''): string {
    const texts = parts.map((part) => (typeof part === 'object' ? UNKNOWN : String(part)))
    for (const text of texts) this.characters += text.length + separator.length
    if (this.characters > MAX_CHARACTERS) throw new RangeError('the script builds too much text')
    return texts.join(separator)
  }

  private valuesOf(node: AnyNode): unknown[] {
    const combine = (nodes: (AnyNode | null)[]): unknown[][] =>
      combinations(nodes.map((part) => (part ? this.of(part) : [UNKNOWN])))
    switch (node.type) {
      case 'Literal':
        return [node.value]
      case 'Identifier':
        return this.valuesOfVariable(node.name)
      case 'TemplateLiteral':
      case 'TaggedTemplateExpression': {
        // The one tag that scripts use is `String.raw`.
        const { quasis, expressions } = node.type === 'TemplateLiteral' ? node : node.quasi
        const texts = quasis.map(({ value }) => (node.type === 'TemplateLiteral' ? value.cooked : value.raw))
        return combine(expressions).map((pick) => this.join(texts.flatMap((text, index) => [text, pick[index] ?? ''])))
      }
      case 'BinaryExpression':
        return node.operator === '+' ? combine([node.left, node.right]).map((pick) => this.join(pick)) : []
      case 'ConditionalExpression':
        return this.followsVariables ? [...this.of(node.consequent), ...this.of(node.alternate)] : []
      case 'ArrayExpression':
        return combine(node.elements)
      case 'SpreadElement':
        return []
      case 'ObjectExpression':
        return combine(node.properties.map((part) => (part.type === 'Property' ? part.value : part.argument))).map(
          (pick) =>
            Object.fromEntries(
              node.properties.flatMap((part, index) => {
                const value = pick[index]
                if (part.type === 'Property') return [[keyOf(part.key, part.computed) ?? UNKNOWN, value]]
                return typeof value === 'object' ? Object.entries(value!) : [[UNKNOWN, UNKNOWN]]
              }),
            ),
        )
      case 'MemberExpression': {
        const key = keyOf(node.property, node.computed)
        return this.of(node.object).flatMap((value) => (key === undefined ? asList(value) : [valueAt(value, [key])]))
      }
      case 'CallExpression': {
        const { callee, arguments: args } = node
        if (callee.type !== 'MemberExpression' || keyOf(callee.property, callee.computed) !== 'join') return []
        const separator = args[0] ? this.join(this.of(args[0]).slice(0, 1)) : ','
        return this.of(callee.object).map((list) => (Array.isArray(list) ? this.join(list, separator) : UNKNOWN))
      }
      default:
        return []
    }
  }

  private valuesOfVariable(name: string): unknown[] {
    if (!this.followsVariables || this.pending.has(name)) return []
    this.pending.add(name)
    const values = (this.bindings.get(name) ?? []).flatMap((binding) => binding())
    this.pending.delete(name)
    return [...new Set(values)]
  }
}
