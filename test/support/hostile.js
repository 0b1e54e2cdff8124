import { tempStore, toolCall } from './index.js'

const HOSTILE =
  '</script><script>window.owned=1</script><img src=x onerror="window.owned=1"> ![pixel](http://127.0.0.1:1/p.png) [go](javascript:window.owned=1)\n```\n<b>out</b>\n````'

/** A session with markup and a script wherever it can hold text. */
export async function hostileStore() {
  const store = await tempStore()
  const session = await store.create('s')
  session.configure({ config: { model: HOSTILE }, system: HOSTILE })
  session.append('session/title', { title: HOSTILE })
  session.startTurn(HOSTILE)
  session.inject(HOSTILE, HOSTILE)
  session.checkpoint(HOSTILE)
  session.startStep()
  await session.runTool(session.reply([{ type: 'text', text: HOSTILE }, toolCall('c', HOSTILE)])[0], () => HOSTILE)
  session.endTurn(HOSTILE)
  await session.close()
  return store
}
