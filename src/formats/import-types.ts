export interface Stored {
  id: string
  status: 'imported' | 'extended' | 'unchanged'
  /** In the source. */
  events: number
  /** Written by this import. */
  added: number
}

export type ImportResult =
  | ({ file: string; format: string; notes: string[] } & Stored)
  | { file: string; status: 'failed'; error: { code: string; message: string } }

export interface ImportOptions {
  /** The id of the new session. Only for one file. */
  id?: string
  /** Gets the share of the work that is done, from 0 to 1. */
  onProgress?: (share: number) => void
  /** Files to pass over. */
  skip?: (file: string) => boolean
}
