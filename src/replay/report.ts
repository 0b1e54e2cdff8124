// The report that a replay gives of how its requests matched.

/** What a replay translated or ignored in order to match the requests. Nothing else was allowed to differ. */
export interface ReplayReport {
  translated: string[]
  passedOver: string[]
  /** The user's rules that matched nothing. */
  unmatched: string[]
}

export function reportLines({ translated, passedOver }: ReplayReport): string[] {
  return [
    ...(translated.length > 0 ? [`Translated: ${translated.join('; ')}.`] : []),
    ...(passedOver.length > 0 ? [`Passed over: ${passedOver.join('; ')}.`] : []),
  ]
}
