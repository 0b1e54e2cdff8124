// The menu that downloads a session.
import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import { ask, type Failure } from './api.ts'

const FORMATS = { json: 'JSON', markdown: 'Markdown', html: 'HTML', atif: 'ATIF' }

/** The file is fetched first: a plain link would save an error as if it were the export. */
async function download(id: string, format: string): Promise<void> {
  const response = await ask(`export/${encodeURIComponent(id)}/${format}`)
  const link = document.createElement('a')
  link.download = /filename="(.*)"/.exec(response.headers.get('content-disposition')!)![1]!
  link.href = URL.createObjectURL(await response.blob())
  link.click()
  URL.revokeObjectURL(link.href)
}

export function ExportMenu({ id, onError }: { id: string; onError(error: Failure | undefined): void }): JSX.Element {
  const [isBusy, setBusy] = useState(false)
  const start = (format: string): void => {
    onError(undefined)
    setBusy(true)
    void download(id, format)
      .catch(onError)
      .finally(() => setBusy(false))
  }
  return (
    <>
      <button popovertarget="formats">{isBusy ? 'Exporting…' : 'Export'}</button>
      <div id="formats" class="menu" popover="auto">
        {Object.entries(FORMATS).map(([format, label]) => (
          <button class="plain" popovertarget="formats" popovertargetaction="hide" onClick={() => start(format)}>
            {label}
          </button>
        ))}
      </div>
    </>
  )
}
