// A dialog, a section that folds, and content with a button that copies it.
import { type ComponentChildren, createContext, type JSX } from 'preact'
import { useContext, useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks'

/** With a new title it has new controls, and the main one gets the focus. In the end the focus goes back. */
export function Dialog({
  title,
  onClose,
  children,
}: {
  title: string
  onClose(): void
  children: ComponentChildren
}): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null)
  useLayoutEffect(() => {
    const element = dialog.current!
    element.showModal()
    return () => element.close()
  }, [])
  useLayoutEffect(() => dialog.current!.querySelector<HTMLElement>('footer :last-child')?.focus(), [title])
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      {children}
    </dialog>
  )
}

/** Opens or closes every section inside at once. */
export const AllOpen = createContext<boolean | undefined>(undefined)

/** Its content is made only once it is opened: a request can hold megabytes. */
export function Folded({
  summary,
  open: atFirst = false,
  children,
}: {
  summary: ComponentChildren
  open?: boolean
  children: () => ComponentChildren
}): JSX.Element {
  const all = useContext(AllOpen)
  const [open, setOpen] = useState(all ?? atFirst)
  useEffect(() => setOpen((now) => all ?? now), [all])
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && children()}
    </details>
  )
}

const SAID_MS = 1500

export function Copy({ text, label = 'Copy' }: { text: () => string; label?: string }): JSX.Element {
  const [said, setSaid] = useState<string>()
  const copy = async (): Promise<void> => {
    setSaid(
      await navigator.clipboard.writeText(text()).then(
        () => 'Copied',
        () => 'Not allowed',
      ),
    )
    setTimeout(() => setSaid(undefined), SAID_MS)
  }
  return (
    <button type="button" class="copy" onClick={copy}>
      {said ?? label}
    </button>
  )
}

export function Copyable({ text, children }: { text: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="copyable">
      <Copy text={() => text} />
      {children}
    </div>
  )
}

/** The facts that are known, by their names. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): JSX.Element {
  const known = Object.entries(facts).filter(([, value]) => value)
  return <dl class="facts">{known.map(([name, value]) => [<dt>{name}</dt>, <dd>{value}</dd>])}</dl>
}
