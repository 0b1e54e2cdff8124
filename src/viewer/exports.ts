import { type Exporting, exportJson } from '../formats/export/json.ts'
import { exportMarkdown } from '../formats/export/markdown.ts'
import { standalone } from '../session/standalone.ts'
import type { Store } from '../session/store.ts'
import { withSubagents } from '../session/subagents.ts'
import { viewerDocument } from './document.ts'

export const EXPORTS = {
  json: { extension: 'json', write: exportJson },
  markdown: { extension: 'md', write: exportMarkdown },
  html: { extension: 'html', write: (sessions: Exporting[]) => viewerDocument(exportJson(sessions)) },
}

export type ExportFormat = keyof typeof EXPORTS

/** A session and its subagents as one document, piece by piece. */
export async function exportSession(store: Store, id: string, format: ExportFormat): Promise<Iterable<string>> {
  const views = [...(await withSubagents(store, id)).values()]
  return EXPORTS[format].write(views.map((view) => ({ ...standalone(view), blob: (ref) => view.blob(ref) })))
}
