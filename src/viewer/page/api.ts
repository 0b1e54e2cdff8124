// How the page asks: the server, or in an export its own data.
import { useEffect, useRef, useState } from 'preact/hooks'
import { Queries } from '../queries.ts'
import type { StoreQueries } from '../store-queries.ts'
import { embeddedLibrary } from './embedded.ts'

export type Failure = Error & { code?: string }

/** Throws what the server says went wrong, or that it says nothing. */
export async function ask(path: string, init?: RequestInit): Promise<Response> {
  // With no-referrer, a browser would send the Origin "null", which the server refuses.
  const response = await fetch(path, { ...init, referrerPolicy: 'same-origin' }).catch(() => undefined)
  if (response?.ok) return response
  if (response?.status === 422) throw Object.assign(new Error(), (await response.json()).error)
  if (response?.status === 500) throw new Error('dsl view has failed. Its terminal says why.')
  throw new Error('dsl view is not answering. Start it again, and open the new address.')
}

async function call(method: string, args: unknown[]): Promise<unknown> {
  const response = await ask(`api/${method}`, { method: 'POST', body: JSON.stringify(args) })
  return (await response.json()).value
}

const embedded = (id: string): string | undefined => document.getElementById(id)?.textContent
const data = embedded('data')

/** What changes or checks a store. Absent in an exported page. */
export const store = data
  ? undefined
  : (new Proxy(
      {},
      {
        get:
          (_, method: string) =>
          (...args: unknown[]) =>
            call(method, args),
      },
    ) as StoreQueries)

export const api: Queries =
  store ?? new Queries(embeddedLibrary(JSON.parse(data!).sessions, JSON.parse(embedded('costs')!)))

interface Answer<T> {
  value?: T
  error?: Failure
}

/**
 * The result of `load` for the current inputs, and never for earlier ones. A new `version` asks again, one request at a
 * time, and the last answer stays meanwhile.
 */
export function useQuery<T>(
  load: () => Promise<T> | undefined,
  inputs: unknown[],
  version = '',
): Answer<T> & { isCurrent: boolean } {
  const key = JSON.stringify(inputs)
  const [state, setState] = useState<Answer<T> & { key?: string; version?: string }>({})
  const awaited = useRef<string>(undefined)
  const isCurrent = state.key === key && state.version === version
  useEffect(() => {
    const loading = isCurrent || awaited.current === key ? undefined : load()
    if (!loading) return
    awaited.current = key
    const settle = (answer: Answer<T>): void => {
      if (awaited.current !== key) return
      awaited.current = undefined
      setState({ ...answer, key, version })
    }
    loading.then(
      (value) => settle({ value }),
      (error: Failure) => settle({ error }),
    )
  }, [key, version, state])
  return { ...(state.key === key && state), isCurrent }
}

/** Runs `step` again and again while mounted. It returns how long to wait before the next time, or null to stop. */
export function useLoop(step: (active: () => boolean) => Promise<number | null>, inputs: unknown[]): void {
  useEffect(() => {
    let active = true
    let timer: ReturnType<typeof setTimeout>
    const run = async (): Promise<void> => {
      const wait = await step(() => active)
      if (active && wait !== null) timer = setTimeout(run, wait)
    }
    void run()
    return () => {
      active = false
      clearTimeout(timer)
    }
  }, inputs)
}
