import { type ProviderFormat, renderRequest } from '../../providers/render.ts'
import { type OneSession, openLog } from '../locate.ts'
import { inertJson, printLines, warn } from '../output.ts'

export async function run(args: OneSession & { at?: string; format: ProviderFormat | 'dsl' }): Promise<void> {
  const view = (await openLog(args)).view()
  const request = await view.request(args.at)
  const body = args.format === 'dsl' ? request : renderRequest(request, args.format, (ref) => view.blob(ref))
  await printLines([inertJson(JSON.stringify(body, undefined, args.json ? undefined : 2))])
  for (const reason of request.reasons) warn(`this request is incomplete: ${reason}.`)
}
