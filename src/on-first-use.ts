// The library's functions, each of which loads its code when it is first called. Compiling all of that code takes
// longer than Node takes to start, and most programs use a small part of it. `run/index.ts` does the same for its own.

/** Has the type of the function that it stands for, so an editor shows that function's parameters and comment. */
function onFirstUse<Name extends string, Module extends Record<Name, (...args: never[]) => Promise<unknown>>>(
  load: () => Promise<Module>,
  name: Name,
): Module[Name] {
  let loaded: Module | undefined
  const call = async (...args: never[]): Promise<unknown> => (loaded ??= await load())[name](...args)
  return Object.defineProperty(call, 'name', { value: name }) as Module[Name]
}

export const openStore = onFirstUse(() => import('./store/store.ts'), 'openStore')
export const openPersonalStore = onFirstUse(() => import('./store/store.ts'), 'openPersonalStore')
export const importFiles = onFirstUse(() => import('./import/import-files.ts'), 'importFiles')
export const verify = onFirstUse(() => import('./fixture/checked.ts'), 'verify')
export const repair = onFirstUse(() => import('./fixture/checked.ts'), 'repair')
export const redact = onFirstUse(() => import('./export/redact.ts'), 'redact')
export const diff = onFirstUse(() => import('./query/diff.ts'), 'diff')
export const stats = onFirstUse(() => import('./query/stats.ts'), 'stats')
export const record = onFirstUse(() => import('./replay/recorder.ts'), 'record')
export const replay = onFirstUse(() => import('./replay/replay.ts'), 'replay')
export const withRecording = onFirstUse(() => import('./fixture/with-recording.ts'), 'withRecording')
