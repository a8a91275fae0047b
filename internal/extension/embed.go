package extension

import _ "embed"

// Guide tells a model, in about a thousand tokens, how to write an extension and its scenario.
//
//go:embed guide.md
var Guide string

// Types holds the TypeScript declarations of the API.
//
//go:embed types/pi.d.ts
var Types string
