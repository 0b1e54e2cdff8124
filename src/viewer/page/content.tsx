// Shows logged content, which stays text.
import MarkdownIt from 'markdown-it'
import type { JSX } from 'preact'
import { useMemo } from 'preact/hooks'
import { readableFields } from '../../model/arguments.ts'
import { type BlobRef, type ContentBlock, fieldsOf, isBlobRef, isMedia, textIn } from '../../model/messages.ts'
import { isImageless, isSealedSummary } from '../nodes.ts'
import { api, type Failure, useQuery } from './api.ts'
import { Copyable } from './containers.tsx'
import { pretty, whole } from './format.ts'
import { Marked, markedHtml, useWords } from './marked.tsx'

// Raw HTML is shown as text, an image as a plain link, and only web links are links.
const markdown = new MarkdownIt({ html: false, breaks: true }).disable('image')
markdown.validateLink = (url) => /^https?:\/\//i.test(url)
markdown.renderer.rules.link_open = (tokens, index, options, _env, renderer) => {
  tokens[index]!.attrs!.push(['target', '_blank'], ['rel', 'noopener noreferrer'])
  return renderer.renderToken(tokens, index, options)
}

function Markdown({ text }: { text: string }): JSX.Element {
  const words = useWords()
  const html = useMemo(() => markedHtml(markdown.render(text), words), [text, words.join()])
  return (
    <Copyable text={text}>
      <div class="markdown" dangerouslySetInnerHTML={{ __html: html }} />
    </Copyable>
  )
}

/** Just as it was written. */
export function Text({ text, look }: { text: string; look?: 'thought' | 'failure' }): JSX.Element {
  return (
    <Copyable text={text}>
      <pre class={look}>
        <Marked text={text} />
      </pre>
    </Copyable>
  )
}

export function Problem({ error, doing }: { error?: Failure; doing?: string }): JSX.Element | null {
  return error ? (
    <p class="problem" role="alert">
      {doing} {error.message}
    </p>
  ) : null
}

export const Note = ({ text }: { text: string }): JSX.Element => <p class="note">{text}</p>

function Image({ session, blob }: { session: string; blob: BlobRef }): JSX.Element {
  const { value, error } = useQuery(() => api.blob(session, blob), [session, blob.$blob])
  const type = /^image\/[\w+.-]+$/.test(blob.mediaType) ? blob.mediaType : 'image/png'
  return value === undefined ? (
    <Problem error={error} />
  ) : (
    <img src={`data:${type};base64,${value}`} alt={`Logged image, ${whole(blob.bytes)} bytes`} />
  )
}

function Media({ session, block }: { session: string; block: ContentBlock<'image' | 'file'> }): JSX.Element {
  const { type, blob, name, url, offloaded } = block
  if (type === 'image' && isBlobRef(blob)) return <Image session={session} blob={blob} />
  const what = [type === 'image' ? 'An image' : 'A file', name ?? url].filter(Boolean).join(', ')
  if (isBlobRef(blob)) return <Note text={`${what}: ${blob.mediaType}, ${whole(blob.bytes)} bytes`} />
  return <Note text={`${what}. ${offloaded ? 'It was taken out of the context' : 'Its bytes are not in the log'}.`} />
}

/** A value up to this length stands on one line with its name. */
const BRIEF_CHARS = 36

/** Each field of some JSON by itself, so that a command or a file reads as it was meant, without its escapes. */
export function Fields({ json }: { json: string }): JSX.Element {
  const fields = useMemo(() => readableFields(json), [json])
  if (fields.length === 0) return <Text text={json} />
  return (
    <dl class="arguments">
      {fields.map(([name, text]) => (
        <div class={text.length <= BRIEF_CHARS && !text.includes('\n') ? 'brief' : undefined}>
          <dt>
            <Marked text={name} />
          </dt>
          <dd>
            <Text text={text} />
          </dd>
        </div>
      ))}
    </dl>
  )
}

function CallName({ name }: { name: string }): JSX.Element {
  return (
    <p class="call mono">
      <Marked text={name} />
    </p>
  )
}

/** A provider cuts one text into blocks at each citation. A stream may put late reasoning into the middle of a word. */
export function joinCut(content: readonly ContentBlock[]): ContentBlock[] {
  const joined: ContentBlock[] = []
  for (const [index, block] of content.entries()) {
    const before = content[index - 1]
    const isCited = before?.type === 'text' && [before, block].some((one) => fieldsOf(one).citations)
    const isResumed = before?.type === 'reasoning' && /^\P{Lu}/u.test(textIn(block) ?? '')
    const at = joined.findLastIndex(({ type }) => type !== 'reasoning')
    const start = (isCited || isResumed) && joined[at]
    if (start && start.type === 'text' && block.type === 'text')
      joined[at] = { type: 'text', text: start.text + block.text }
    else joined.push(block)
  }
  return joined
}

/** Whole, never cut. `isMarkdown` is for what a model wrote. */
export function Blocks({
  session,
  content,
  isMarkdown,
}: {
  session: string
  content: readonly ContentBlock[]
  isMarkdown?: boolean
}): JSX.Element {
  const show = (block: ContentBlock): JSX.Element => {
    if (isMedia(block)) return <Media session={session} block={block} />
    if (isImageless(block)) return <Note text="An image. Its bytes are not in the log." />
    if (block.type === 'tool-call')
      return (
        <>
          <CallName name={block.name} />
          <Fields json={block.arguments} />
        </>
      )
    if (isSealedSummary(block)) return <Note text="A summary that only the provider can read." />
    const text = textIn(block) ?? pretty(block)
    if (block.type === 'reasoning')
      return text ? <Text text={text} look="thought" /> : <Note text="Reasoning that only the provider can read." />
    if (text.trim() === '') return <Note text="Empty." />
    return isMarkdown && block.type === 'text' ? <Markdown text={text} /> : <Text text={text} />
  }
  return <div class="blocks">{content.length > 0 ? content.map(show) : <Note text="Empty." />}</div>
}
