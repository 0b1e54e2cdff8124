import type { ComponentChildren, JSX } from 'preact'
import { useState } from 'preact/hooks'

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
  const [open, setOpen] = useState(atFirst)
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && children()}
    </details>
  )
}
