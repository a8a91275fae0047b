package wire

import (
	"net/http"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
)

// Relayed explains a failure of which only an SDK's message is left: some words
// with the status among them, and then the body or its message.
func Relayed(model *llm.Model, message string) error {
	const lead = 40 // the status comes early, unlike the numbers in a provider's own words
	before, body, found := strings.Cut(message, "{")
	if body = "{" + body; !found || !gjson.Valid(body) {
		body = message
	} else if inner := gjson.Get(body, "error.message").Str; gjson.Parse(inner).IsObject() { // Google's wraps the body once more
		body = inner
	}
	status := 0
	for _, number := range strings.FieldsFunc(before[:min(len(before), lead)], func(c rune) bool { return !unicode.IsDigit(c) }) {
		if n, _ := strconv.Atoi(number); status == 0 && n >= http.StatusBadRequest && n < 600 {
			status = n
		}
	}
	return explain(&llm.Request{Model: model, Auth: llm.Auth{Key: "-", Source: "Pi"}}, parseFailure(status, nil, body))
}
