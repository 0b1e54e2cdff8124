import fc from 'fast-check'

const oddValue = fc.oneof(
  fc.constantFrom(
    undefined,
    null,
    -1,
    0,
    1,
    5,
    1e15,
    0.5,
    '',
    '../..',
    'append',
    'hold',
    'session/rewind',
    'text-chunks',
    'constructor',
    [],
    {},
    [null],
    [[0, 1e15]],
    { toString: 0 },
  ),
  fc.jsonValue({ maxDepth: 2 }),
)
export const fieldChange = fc.tuple(fc.nat(), fc.nat(), oddValue)

/** Replaces one value, at any depth, of one row. */
export function changeField(rows, [rowPick, fieldPick, value]) {
  const copy = structuredClone(rows)
  const places = (holder) =>
    Object.keys(holder).flatMap((key) => [
      [holder, key],
      ...(holder[key] && typeof holder[key] === 'object' ? places(holder[key]) : []),
    ])
  const all = places(copy[rowPick % copy.length])
  const [holder, key] = all[fieldPick % all.length]
  holder[key] = value
  return copy
}
