// Package relayed classifies providers' failures that another client met, and passed on as text.
package relayed

import (
	"pcop/internal/llm"
	"pcop/internal/llm/internal/wire"
)

// Error returns the [llm.Error] for a message such as `429 {"error": ...}`.
func Error(model *llm.Model, message string) error { return wire.Relayed(model, message) }
