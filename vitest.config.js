import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

export default defineConfig({
  resolve: { alias: { 'durable-session-log': fileURLToPath(new URL('src/index.ts', import.meta.url)) } },
  test: {
    include: ['test/**/*.test.js', 'docs/**/*.test.js'],
    // These install packages, and have scripts of their own.
    exclude: ['**/node_modules/**', ...(process.env.DSL_INSTALLS ? [] : ['test/oracles/**', 'test/package.test.js'])],
    testTimeout: process.env.DSL_LONG ? 3_600_000 : 120_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
  },
})
