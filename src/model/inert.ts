// Logged text is untrusted. This shows what a terminal or an editor would otherwise obey.
export function escaped(char: string): string {
  return `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`
}

/** Beyond the C0 controls that JSON escapes anyway. */
const INVISIBLE = /[\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g

/** Keeps lines and tabs, and shows every other control as an escape. */
export function inert(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(/[\0-\b\v-\u001f]/g, escaped)
    .replace(INVISIBLE, escaped)
}

export function inertJson(json: string): string {
  return json.replace(INVISIBLE, escaped)
}

export function oneLine(text: string): string {
  return inert(text.replace(/\s+/g, ' ').trim())
}

/** A pattern that matches just this text. */
export function literal(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
}

/** One word for a POSIX shell, whatever the text holds. */
export function shellQuoted(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`
}

/** The same, with quotes only where it needs them. A Windows path does not. */
export function shellWord(text: string): string {
  return /^([\w./:=@,+-]+|\w:[\w.\\-]+)$/.test(text) ? text : shellQuoted(text)
}
