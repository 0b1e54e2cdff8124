import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

const source = (path) => fileURLToPath(new URL(`src/${path}`, import.meta.url))

export default defineConfig({
  resolve: {
    alias: { 'durable-session-log/vitest': source('vitest/index.ts'), 'durable-session-log': source('index.ts') },
  },
  test: {
    include: ['test/**/*.test.js', 'docs/**/*.test.js'],
    // These install packages or need browsers, and have scripts of their own.
    exclude: [
      '**/node_modules/**',
      ...(process.env.DSL_INSTALLS
        ? []
        : ['test/agents/**', 'test/oracles/**', 'test/viewer/**', 'test/package.test.js']),
    ],
    setupFiles: ['test/support/own-data-home.js'],
    testTimeout: process.env.DSL_LONG ? 3_600_000 : 120_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
  },
})
