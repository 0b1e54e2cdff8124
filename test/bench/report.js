// The benchmark's tables.
export const digits = (value) => Number(value.toPrecision(3)).toLocaleString('en')
export const time = (ms) => (ms < 1000 ? `${digits(ms)} ms` : `${digits(ms / 1000)} s`)
export const cost = ({ ms, mb }) => `${time(ms)}, ${Math.round(mb)} MB`
export const row = (...cells) => console.log(`| ${cells.join(' | ')} |`)
export function table(...headings) {
  console.log()
  row(...headings)
  row(...headings.map(() => '---'))
}
