package pipeline

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/jsonschema-go/jsonschema"
)

func TestSchemaAgreesWithParser(t *testing.T) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(Schema(), &schema); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(file string) error {
		var value any
		if err := yaml.UnmarshalWithOptions([]byte(file), &value, yaml.AllowDuplicateMapKey()); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		return resolved.Validate(value)
	}
	valid := []string{everyKey}
	for _, file := range builtins(t) {
		valid = append(valid, file.Text)
	}
	for _, file := range valid {
		if err := validate(file); err != nil {
			t.Errorf("the schema refuses %s: %v", file, err)
		}
	}
	for _, f := range shapeFlaws {
		if validate(f.file) == nil {
			t.Errorf("the schema accepts %s", f.file)
		}
	}
}

func TestDocsHaveEveryKey(t *testing.T) {
	published, _ := os.ReadFile("../../docs/pipeline.schema.json")
	if !bytes.Equal(published, Schema()) {
		t.Error("the schema has changed; run: go run ./cmd/pcop pipeline --schema > docs/pipeline.schema.json")
	}
	page, _ := os.ReadFile("../../docs/pipelines.md")
	for _, key := range keysOf(slices.Concat(new(definition).fields(), new(stage).fields())) {
		if !bytes.Contains(page, []byte("`"+key+"`")) || !strings.Contains(everyKey, key+":") {
			t.Errorf("%s is missing from docs/pipelines.md or from everyKey", key)
		}
	}
}
