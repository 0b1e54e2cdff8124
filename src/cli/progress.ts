// The progress bar.
const QUIET_MS = 400

/** Runs long work with a bar on stderr. Short work, and output that is no terminal, get none. */
export async function withProgress<T>(
  label: string,
  work: (onProgress?: (share: number) => void) => Promise<T>,
): Promise<T> {
  if (!process.stderr.isTTY) return work()
  const { SingleBar } = await import('cli-progress')
  const bar = new SingleBar({
    format: `${label} {bar} {percentage}%`,
    clearOnComplete: true,
    barsize: 30,
    barCompleteChar: '█',
    barIncompleteChar: '░',
    linewrap: true,
  })
  const startedAt = Date.now()
  let shown = 0
  try {
    return await work((share) => {
      if (Date.now() - startedAt < QUIET_MS || share <= shown) return
      if (shown === 0) bar.start(1, share)
      bar.update((shown = share))
    })
  } finally {
    bar.stop()
  }
}
