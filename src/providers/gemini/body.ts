// The body that `request('gemini')` gives. A setting of your own is in it too, though not in this type.

export interface GeminiPart {
  text?: string
  thought?: boolean
  thoughtSignature?: string
  inlineData?: { mimeType: string; data: string }
  fileData?: { fileUri: string }
  functionCall?: { id?: string; name: string; args: Record<string, unknown> }
  functionResponse?: { id?: string; name: string; response: Record<string, unknown> }
}

/** The model is no part of it, since that goes in the URL. A type, so that it also fits the SDK's `extraBody`. */
export type GeminiBody = {
  contents: { role: 'user' | 'model'; parts: GeminiPart[] }[]
  systemInstruction?: { parts: { text: string }[] }
  tools?: { functionDeclarations: { name: string; description?: string; parametersJsonSchema?: unknown }[] }[]
  generationConfig?: { maxOutputTokens?: number; temperature?: number; topP?: number; stopSequences?: string[] }
}
