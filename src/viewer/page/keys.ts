// The keyboard shortcuts.
import { useLayoutEffect } from 'preact/hooks'

export const SHORTCUTS = [
  ['j k ↓ ↑', 'Next and previous row'],
  ['h l ← →', 'Fold and unfold'],
  ['n p', 'Next and previous step'],
  ['g G', 'First and last row'],
  ['1 2 3', 'Content, what the model saw, raw row'],
  ['c t', 'Conversation, trajectory'],
  ['/', 'Search'],
  ['] [', 'Next and previous match. In the search, Enter and Shift+Enter'],
  ['r', 'Replay from the selected row'],
  ['Space', 'Pause or go on with a replay'],
  ['f', 'Follow the end of the log'],
  ['Esc', 'Close the inspector, or leave the search'],
  ['?', 'This sheet'],
] as const

/** Keys act anywhere on the page, except while typing or in a dialog or a menu. */
export function useKeys(actions: Record<string, () => unknown>): void {
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const target = event.target as HTMLElement
      const typing = target.matches('input:not([type=checkbox], [type=range]), select')
      if (typing && event.key === 'Escape' && !target.closest('dialog')) return target.blur()
      // Space presses a control, and arrows scroll a pane or move a slider.
      const taken =
        (event.key === ' ' && target.matches('button, input, summary')) ||
        (event.key.startsWith('Arrow') && target.closest('aside, input, nav, [role=slider]'))
      const busy =
        typing ||
        taken ||
        event.ctrlKey ||
        event.metaKey ||
        event.altKey ||
        document.querySelector('dialog[open], :popover-open')
      if (busy || !Object.hasOwn(actions, event.key)) return
      event.preventDefault()
      actions[event.key]!()
    }
    addEventListener('keydown', onKey)
    return () => removeEventListener('keydown', onKey)
  })
}
