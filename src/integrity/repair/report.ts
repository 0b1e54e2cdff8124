// What a repair tells its caller.
export interface RepairReport {
  id: string
  /** `restored`: every event is back, byte for byte. `salvaged`: something is lost. */
  outcome: 'sound' | 'restored' | 'salvaged'
  events: number
  /** Each thing that is gone, in words. */
  lost: string[]
  /** Intact events that named something lost, and were narrowed so that they still apply. */
  altered: number[]
  /** New sessions, for histories that diverged. */
  forks: { id: string; boundary: number }[]
  /** Where the damaged files are kept. */
  setAside: string[]
  /** Its parent was repaired, and it now pins the repaired bytes. */
  repinned?: true
  /** git had deleted its withheld part, which came back from the backup. A dry run does not count the events then. */
  fromBackup?: true
  /** Nothing kept a credential in it out of git, so it was withheld from there on. */
  withheld?: true
  /** Its readable text was written anew. */
  text?: true
  /** git has it marked as in conflict. */
  conflict?: true
}
