// Prints the results of an import, or of each round of a watch.
import type { ImportResult } from '../import/result.ts'
import { agentLines, countedWarnings, logLines, type Warning, warningText } from './import-text.ts'
import { note, noteError, noteWarning } from './notes.ts'
import { printJsonLines, printLines, tell } from './output.ts'

/** With more logs than this, the table has a row for each agent. */
const MAX_LOG_ROWS = 10

export class ImportReport {
  /** By agent, the directories in which its logs were found. Empty if the user named the paths. */
  readonly homes = new Map<string, string[]>()
  readonly #json: boolean
  readonly #pending: Warning[] = []
  /** The warnings that have been met, so that a watch does not repeat them. */
  readonly #met = new Set<string>()
  #hasHeadings = false

  constructor(json = false) {
    this.#json = json
  }

  /** A warning waits for the end of the round, where those of one kind are counted. */
  warn(warning: Warning): void {
    const key = JSON.stringify(warning)
    if (!this.#met.has(key)) this.#pending.push(warning)
    this.#met.add(key)
  }

  async printTable(results: ImportResult[], { byAgent = false } = {}): Promise<void> {
    const logs = results.filter((result) => result.status !== 'failed')
    if (this.#json) return printJsonLines(results)
    if (logs.length === 0) return
    if (byAgent || logs.length > MAX_LOG_ROWS) return printLines(agentLines(logs, this.homes))
    await printLines(logLines(logs).slice(this.#hasHeadings ? 1 : 0))
    this.#hasHeadings = true
  }

  /** Errors come last, where they are seen. Each names its file. */
  printProblems(results: ImportResult[]): void {
    const logs = results.filter((result) => result.status !== 'failed')
    for (const { file, notes } of logs) for (const text of notes) this.warn({ file, text: `${text}.` })
    const warnings = this.#pending.splice(0)
    const texts = this.#json ? warnings.map(warningText) : countedWarnings(warnings)
    for (const text of texts) noteWarning(text)
    if (texts.length < warnings.length) note('With --json, an import gives every warning.')
    // A remedy ends in a command, which must stay on one line.
    for (const remedy of new Set(logs.flatMap((log) => log.remedy ?? []))) tell(remedy)
    const errors = results.flatMap((result) => (result.status === 'failed' ? result.error.message : []))
    for (const message of new Set(errors)) noteError(message)
  }
}
