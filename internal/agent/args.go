package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"pcop/internal/text"
)

// schemas holds each resolved schema by its text, as many conversations share few tools.
var schemas sync.Map

// checkArgs returns a call's arguments as its tool's schema wants them.
func checkArgs(tool *Tool, raw json.RawMessage) (json.RawMessage, error) {
	var args map[string]any
	if len(bytes.TrimSpace(raw)) > 0 {
		if err := json.Unmarshal(raw, &args); err != nil {
			return nil, errors.New("the arguments are not one complete JSON object; send the call again")
		}
	}
	if args == nil {
		args = map[string]any{}
	}
	if tool.Repair != nil {
		tool.Repair(args)
	}
	schema, err := resolveSchema(tool.Parameters)
	if err != nil {
		return nil, fmt.Errorf("its schema is invalid: %w", err)
	}
	coerce(schema.Schema(), args)
	if err := schema.Validate(args); err != nil {
		problem := strings.NewReplacer("validating root: ", "", "validating /properties/", "").Replace(err.Error())
		return nil, fmt.Errorf("%s. It takes: %s", text.Head(problem, 300), text.Head(string(tool.Parameters), 1000))
	}
	return text.JSON(args)
}

func resolveSchema(source json.RawMessage) (*jsonschema.Resolved, error) {
	if cached, ok := schemas.Load(string(source)); ok {
		return cached.(*jsonschema.Resolved), nil
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(source, &schema); err != nil {
		return nil, err
	}
	resolved, err := schema.Resolve(nil)
	if err == nil {
		schemas.Store(string(source), resolved)
	}
	return resolved, err
}

// coerce returns value with a model's harmless slips undone: a quoted number
// or boolean, one item for a list, a null for an optional field, or a name in
// the wrong case. It changes objects and lists in place.
func coerce(schema *jsonschema.Schema, value any) any {
	if schema == nil {
		return value
	}
	switch schema.Type {
	case "number", "integer":
		if s, ok := value.(string); ok {
			if n, err := strconv.ParseFloat(s, 64); err == nil {
				return n
			}
		}
	case "boolean":
		if value == "true" || value == "false" {
			return value == "true"
		}
	case "string":
		if n, ok := value.(float64); ok {
			return strconv.FormatFloat(n, 'f', -1, 64)
		}
	case "array":
		if object, ok := value.(map[string]any); ok {
			value = []any{object}
		}
		items, _ := value.([]any)
		for i, item := range items {
			items[i] = coerce(schema.Items, item)
		}
	case "object":
		if object, ok := value.(map[string]any); ok {
			coerceFields(schema, object)
		}
	}
	return value
}

func coerceFields(schema *jsonschema.Schema, object map[string]any) {
	for name, field := range schema.Properties {
		// One spelling must remain, or a guard and a tool could each read another.
		for key, value := range object {
			if schema.Properties[key] == nil && strings.EqualFold(key, name) {
				delete(object, key)
				if object[name] == nil {
					object[name] = value
				}
			}
		}
		if value := object[name]; value != nil {
			object[name] = coerce(field, value)
		} else if !slices.Contains(schema.Required, name) {
			delete(object, name)
		}
	}
}
