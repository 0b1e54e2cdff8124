// The keyboard shortcuts.
import { useLayoutEffect } from 'preact/hooks'

export const SHORTCUTS = [
  ['j k ↓ ↑', 'Next and previous row'],
  ['h l ← →', 'Fold and unfold'],
  ['n p', 'Next and previous step'],
  ['g G', 'First and last row'],
  ['1 2 3', 'Content, what the model saw, raw row'],
  ['c t d', 'Conversation, trajectory, changes'],
  ['/', 'Search. Put a phrase in quotes'],
  ['] [', 'Next and previous match. In the search, Enter and Shift+Enter'],
  ['r', 'Replay from the selected row'],
  ['Space', 'Pause or go on with a replay'],
  ['f', 'Follow the end of the log'],
  ['Esc', 'Close the inspector, or clear the search'],
  ['?', 'This sheet'],
] as const

/** The control that the pointer gave the focus to. Its user does not mean to press it again with Space. */
let clicked: Element | null = null
addEventListener('pointerdown', ({ target }) => (clicked = (target as Element).closest('button, summary')), true)
addEventListener('focusin', ({ target }) => (clicked = target === clicked ? clicked : null))

/** A search's text and what it filters go together, so the page is told that the field is empty. */
function leave(field: HTMLElement): void {
  if (field instanceof HTMLInputElement && field.type === 'search' && field.value !== '') {
    field.value = ''
    field.dispatchEvent(new InputEvent('input', { bubbles: true }))
  }
  field.blur()
}

/** Space presses a control, and the keys that move scroll a pane or move a slider. */
function isTakenBy(target: HTMLElement, key: string): boolean {
  if (key === ' ') return target !== clicked && target.matches('button, summary, [type=checkbox]')
  return /^(Arrow|Page|Home$|End$)/.test(key) && target.closest('aside, input, nav, [role=slider]') !== null
}

/** Keys act anywhere on the page, except while typing or in a dialog or a menu. */
export function useKeys(actions: Record<string, () => unknown>): void {
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      const target = event.target as HTMLElement
      const isTyping = target.matches('input:not([type=checkbox], [type=range]), select')
      if (isTyping && event.key === 'Escape' && !target.closest('dialog')) return leave(target)
      const hasModifier = event.ctrlKey || event.metaKey || event.altKey
      const isCovered = document.querySelector('dialog[open], :popover-open') !== null
      if (isTyping || hasModifier || isCovered || isTakenBy(target, event.key)) return
      if (!Object.hasOwn(actions, event.key)) return
      event.preventDefault()
      actions[event.key]!()
    }
    addEventListener('keydown', onKey)
    return () => removeEventListener('keydown', onKey)
  })
}
