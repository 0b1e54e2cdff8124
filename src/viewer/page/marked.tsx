// Highlights the words of the search.
import { createContext, type JSX } from 'preact'
import { useContext } from 'preact/hooks'
import { inertJson } from '../../model/inert.ts'
import { anyOf } from '../hits.ts'

export const Words = createContext<string[]>([])

export const useWords = (): string[] => useContext(Words)

/** The controls that turn the direction of text around are shown as escapes, so that a name or a line reads as it is. */
export function Marked({ text: logged }: { text: string }): JSX.Element {
  const words = useWords()
  const text = inertJson(logged)
  const parts = words.length > 0 ? text.split(anyOf(words)) : [text]
  return <>{parts.map((part, index) => (index % 2 === 1 ? <mark>{part}</mark> : part))}</>
}

/** The same in HTML that Markdown gave. Its tags and entities stay whole. */
export function markedHtml(html: string, words: string[]): string {
  if (words.length === 0) return html
  const mark = (part: string, index: number): string =>
    index % 2 === 1 ? part : part.replace(anyOf(words, 'gi'), '<mark>$1</mark>')
  return html
    .split(/(<[^>]*>|&\w+;)/)
    .map(mark)
    .join('')
}
