import fs from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium } from 'playwright-core'

const onPath = process.env.PATH.split(delimiter).flatMap((dir) =>
  ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(dir, name)),
)

export const CHROMIUM = process.env.DSL_CHROMIUM ?? onPath.find((path) => fs.existsSync(path))

export function launchChromium() {
  return chromium.launch({
    executablePath: CHROMIUM,
    args: ['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'],
  })
}
