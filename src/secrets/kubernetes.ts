// The entries of a Kubernetes Secret, which are secrets whatever their names.
import { lineBefore, linesAfter } from './lines.ts'
import { namesAttribute } from './names.ts'
import { type Candidate, candidate, type Rule } from './rule.ts'

/** Every entry under `data` or `stringData` of a Kubernetes Secret. kubectl prints `data` before `kind`. */
export const KUBERNETES_RULE: Rule = {
  starts: ['ata:'],
  pattern: /ata:(?<!metadata:)(?:\\+[rn]|[\r\n])/,
  *find(text, positions) {
    for (const at of positions) {
      const [, indent] = /^( *)(?:d|stringD)$/.exec(lineBefore(text, at)) ?? []
      if (indent === undefined) continue
      const entries: Candidate[] = []
      let end = at
      for (const line of linesAfter(text, at)) {
        const [, lead = '', name = '', value = ''] = /^( +([\w.-]+): +["']?)([^"']*)/.exec(line.text) ?? []
        if (!lead.startsWith(`${indent} `)) break
        if (!namesAttribute(name))
          entries.push(candidate('secret', value.trimEnd(), line.start + lead.length, 'literal'))
        end = line.start + line.text.length
      }
      const kindBefore = text
        .slice(Math.max(at - 1000, 0), at)
        .split('---')
        .at(-1)!
        .match(/\bkind: \w+/g)
        ?.at(-1)
      const kindAfter = /\bkind: \w+/.exec(text.slice(end, end + 200).split('---')[0]!)?.[0]
      if ((kindAfter ?? kindBefore) === 'kind: Secret') yield* entries
    }
  },
}
