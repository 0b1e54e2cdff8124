// The requests that the viewer's page makes, without a browser.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { DSL } from './measure.js'

/** Times `action`, which gets a function that asks a new server as the page does. The server's start is not timed. */
export async function askViewer(dir, action) {
  const server = spawn(process.execPath, [DSL, 'view', '--store', dir], { stdio: ['ignore', 'pipe', 'ignore'] })
  const url = String(await once(server.stdout, 'data')).trim()
  const ask = async (method, ...args) => {
    const response = await fetch(new URL(`api/${method}`, url), { method: 'POST', body: JSON.stringify(args) })
    if (!response.ok) throw new Error(await response.text())
    return (await response.json()).value
  }
  try {
    await ask('location')
    const started = performance.now()
    await action(ask)
    return performance.now() - started
  } finally {
    server.kill()
    await once(server, 'close')
  }
}

export async function homePage(ask) {
  await ask('selected', {})
  await ask('spending', {})
}

export async function allRows(ask, id) {
  for (let page = { settled: 0 }; !page.done;) page = await ask('nodes', id, page.settled, page.epoch ?? null)
}

export async function searchAll(ask, word) {
  let ranges = (await ask('sessions')).map(({ id, events }) => ({ id, from: 0, to: events - 1 }))
  while (ranges.length > 0) {
    const found = await ask('searchSessions', ranges.slice(0, 100), [word])
    ranges = [...found.flatMap(({ rest }) => rest ?? []), ...ranges.slice(found.length)]
  }
}
