package text

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/tailscale/hujson"

	"pcop/internal/fault"
)

const maxJSONLists = 50_000

// JSON is [json.Marshal] without the escapes that only HTML needs, which would garble code for its reader.
func JSON(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// ReadJSON decodes a JSON file that a person wrote into v. Comments and
// trailing commas are fine. A missing or blank file leaves v as it is.
func ReadJSON(path string, v any) error {
	source, err := ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fault.New(fault.Usage, "%w", err)
	case strings.TrimSpace(source) == "":
		return nil
	}
	// hujson recurses without a limit.
	if deep := strings.Count(source, "[") + strings.Count(source, "{"); deep > maxJSONLists {
		return fault.New(fault.Usage, "%s has over %d lists and objects", path, maxJSONLists).WithHint("is this the right file?")
	}
	data, err := hujson.Standardize([]byte(source + "\n")) // keeps every offset
	if err != nil {
		return fault.New(fault.Usage, "%s: %s", path, strings.TrimPrefix(err.Error(), "hujson: ")).
			WithHint("mend the JSON there, or move the file away")
	}
	err = json.Unmarshal(data, v)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		line := 1 + strings.Count(source[:min(int(wrong.Offset), len(source))], "\n")
		err = fmt.Errorf("line %d: %q cannot be of type %s", line, wrong.Field, wrong.Value)
	}
	if err != nil {
		return fault.New(fault.Usage, "%s: %w", path, err).WithHint("change or remove that value")
	}
	return nil
}
