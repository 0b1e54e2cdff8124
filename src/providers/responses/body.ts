// The body that `request('responses')` gives. A setting of your own is in it too, though not in this type.

export type ResponsesPart =
  | { type: 'input_text'; text: string }
  | { type: 'input_image'; image_url: string; detail: 'auto' }
  | { type: 'input_file'; filename: string; file_data: string }

export type ResponsesItem =
  | { type?: 'message'; role: 'system' | 'developer' | 'user' | 'assistant'; content: string | ResponsesPart[] }
  | { type: 'function_call'; call_id: string; name: string; arguments: string }
  | { type: 'custom_tool_call'; call_id: string; name: string; input: string }
  | { type: 'function_call_output'; call_id: string; output: string | ResponsesPart[] }
  | { type: 'custom_tool_call_output'; call_id: string; output: string | ResponsesPart[] }

export interface ResponsesBody {
  model: string
  instructions?: string
  input: ResponsesItem[]
  tools?: {
    type: 'function'
    name: string
    description?: string
    parameters: Record<string, unknown> | null
    strict: false
  }[]
  max_output_tokens?: number
  temperature?: number
  top_p?: number
}
