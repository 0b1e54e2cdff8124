// Printing, in a way that keeps logged text inert and memory flat.
import { once } from 'node:events'
import picocolors from 'picocolors'
import { inert, inertJson } from '../model/inert.ts'
import { Pager, pagerCommand } from './pager.ts'

type Many<T> = Iterable<T> | AsyncIterable<T>

const wantsColour = (stream: NodeJS.WriteStream): boolean => Boolean(stream.isTTY) && stream.hasColors?.() === true

export const colour = picocolors.createColors(wantsColour(process.stdout))
const errorColour = picocolors.createColors(wantsColour(process.stderr))

/** Aborts when the reader of stdout has gone, as `head` does once it has seen enough, or the user has quit the pager. */
const reader = new AbortController()
export const readerGone: AbortSignal = reader.signal

/** A closed pipe ends the output and not the command, whose exit code must still tell what it found. */
export function watchOutput(): void {
  process.stderr.on('error', () => {})
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') return reader.abort()
    complain(error.message)
    process.exit(1)
  })
}

async function writePlain(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain').catch(() => {})
}

let writeOutput = writePlain
/** What is meant for stderr while a pager has the terminal. */
let heldNotes: string[] | undefined

/**
 * Runs a command with its output in the pager, if stdout is a terminal. The pager starts with the first output. Notes for
 * that terminal follow when the pager has ended, since it would paint over them.
 */
export async function paged<T>(work: () => Promise<T>): Promise<T> {
  const command = process.stdout.isTTY && pagerCommand(process.env)
  if (!command) return work()
  let pager: Pager | undefined
  writeOutput = (text) => (pager ??= new Pager(command, { writePlain, onQuit: () => reader.abort() })).write(text)
  heldNotes = process.stderr.isTTY ? [] : undefined
  try {
    return await work()
  } finally {
    await pager?.close()
    process.stderr.write(heldNotes?.join('') ?? '')
    writeOutput = writePlain
    heldNotes = undefined
  }
}

/** Waits for a slow reader, so that memory stays flat. False if the reader has gone. */
export async function write(text: string): Promise<boolean> {
  if (!readerGone.aborted) await writeOutput(text)
  return !readerGone.aborted
}

export async function printLines(lines: Many<string>): Promise<void> {
  for await (const line of lines) if (!(await write(`${line}\n`))) return
}

export async function printJsonLines(values: Many<unknown>): Promise<void> {
  const { default: ndjson } = await import('ndjson')
  const lines = ndjson.stringify()
  const printing = (async () => {
    for await (const line of lines) await write(inertJson(line))
  })()
  try {
    for await (const value of values) {
      if (readerGone.aborted) break
      if (!lines.write(value)) await once(lines, 'drain')
    }
  } finally {
    // What came before a failure is printed too.
    lines.end()
    await printing
  }
}

function writeNote(text: string): void {
  if (heldNotes) heldNotes.push(text)
  else process.stderr.write(text)
}

/** For people, on stderr. */
export function tell(text: string): void {
  writeNote(`${inert(text)}\n`)
}

export function warn(text: string): void {
  writeNote(`${errorColour.yellow('warning:')} ${inert(text)}\n`)
}

export function complain(text: string): void {
  writeNote(`${errorColour.red('error:')} ${inert(text)}\n`)
}
