package pipeline

import (
	"encoding/json"
	"maps"
)

// An object is a part of a JSON Schema.
type object map[string]any

// Schema returns the JSON Schema of a pipeline file, for editors. It cannot tell
// whether stages and placeholders refer to what exists; [Load] does.
func Schema() []byte {
	schema := schemaOf(new(definition).fields(), "stages")
	schema["$schema"], schema["title"] = "http://json-schema.org/draft-07/schema#", "pcop pipeline"
	schema["patternProperties"] = object{"^" + sparePrefix: object{"description": "Ignored: a place for YAML anchors."}}
	data, _ := json.MarshalIndent(schema, "", "  ") // it holds only strings and numbers
	return append(data, '\n')
}

func stageSchema() object {
	fields := new(stage).fields()
	schema, dependencies := schemaOf(fields, "name"), object{}
	for _, f := range fields {
		if f.only != "" {
			dependencies[f.key] = []string{f.only}
		}
	}
	schema["dependencies"] = dependencies
	schema["oneOf"] = []object{{"required": []string{"prompt"}}, {"required": []string{"run"}}}
	return schema
}

func schemaOf(fields []field, required ...string) object {
	properties := object{}
	for _, f := range fields {
		property := maps.Clone(f.into.schema())
		property["description"] = f.help
		properties[f.key] = property
	}
	return object{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
}
