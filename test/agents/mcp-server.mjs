// An MCP server on its standard streams, with one tool that is named by its argument.
import { createInterface } from 'node:readline'

const name = process.argv[2]

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  const results = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name, version: '1' },
    },
    'tools/list': { tools: [{ name, description: `A tool of ${name}`, inputSchema: { type: 'object' } }] },
  }
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: results[method] ?? {} }))
}
