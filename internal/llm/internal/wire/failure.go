package wire

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
	"pcop/internal/text"
)

// A failure is an error that a server reported, in a response or inside a stream.
// Providers differ in shape, and gateways pass on each other's, so one reader
// takes them all.
type failure struct {
	status  int
	header  http.Header
	object  gjson.Result // the error itself, without what it was wrapped in
	message string
	labels  []string // its type, code and status, in lower case
}

func (f *failure) Error() string { return f.message }

// StreamError returns the error that an event reports.
func StreamError(data []byte) error { return parseFailure(0, nil, string(data)) }

func parseFailure(status int, header http.Header, body string) *failure {
	f := &failure{status: status, header: header}
	if gjson.Valid(body) {
		f.object = gjson.Parse(body)
	}
	for _, wrapper := range []string{"0", "response", "choices.0", "error"} {
		if inner := f.object.Get(wrapper); inner.IsObject() {
			f.object = inner
		}
	}
	o := f.object
	f.message = cmp.Or(o.Get("message").String(), o.Get("error").Str, o.Get("detail").String(), header.Get("Location"), body, http.StatusText(status))
	if upstream := o.Get("metadata.raw").String(); upstream != "" { // OpenRouter's own message says little
		f.message += ": " + upstream
	}
	f.message = text.Line(f.message, 600)
	for _, path := range []string{"type", "code", "status", "details.error_code"} {
		f.labels = append(f.labels, strings.ToLower(o.Get(path).String()))
	}
	for _, reason := range o.Get("details.#.reason").Array() {
		f.labels = append(f.labels, strings.ToLower(reason.Str))
	}
	if code := int(o.Get("code").Int()); status == 0 && code >= 400 && code < 600 {
		f.status = code
	}
	return f
}

func (f *failure) labelled(labels ...string) bool {
	return slices.ContainsFunc(labels, func(l string) bool { return slices.Contains(f.labels, l) })
}

func (f *failure) labelHolds(words ...string) bool { return holds(strings.Join(f.labels, " "), words) }

func (f *failure) says(phrases ...string) bool { return holds(strings.ToLower(f.message), phrases) }

func holds(s string, parts []string) bool {
	return slices.ContainsFunc(parts, func(p string) bool { return strings.Contains(s, p) })
}

// kind goes by structured fields first. Rate limits come before overflow,
// because their messages speak of tokens too.
func (f *failure) kind() llm.Kind {
	switch {
	case f.outOfQuota():
		return llm.KindQuota
	case f.status == http.StatusRequestEntityTooLarge:
		return llm.KindOverflow
	case f.status == http.StatusTooManyRequests, f.status == http.StatusPaymentRequired,
		f.labelled("rate_limit_error", "rate_limit_exceeded", "slow_down", "resource_exhausted"):
		return llm.KindRateLimit
	case f.overflowed():
		return llm.KindOverflow
	case f.labelled("content_filter", "invalid_prompt"), f.labelHolds("_policy"), f.object.Get("metadata.reasons").Exists():
		return llm.KindRefused
	case f.status == http.StatusUnauthorized, f.status == http.StatusForbidden,
		f.labelled("authentication_error", "permission_error", "invalid_api_key", "api_key_invalid"),
		f.status == http.StatusBadRequest && f.says("api key not valid", "incorrect api key"):
		return llm.KindAuth
	case f.header.Get("X-Should-Retry") == "true", f.status == http.StatusRequestTimeout, f.status >= 500,
		f.labelled("tool_use_failed"), // Groq's word for a call that it could not parse
		f.status == 0 && !f.labelHolds("invalid_", "not_found", "image", "data_residency"):
		return llm.KindTransient
	}
	return llm.KindInvalid
}

func (f *failure) outOfQuota() bool {
	// Gemini words its limits for a minute and for a day alike.
	for _, v := range f.object.Get("details.#.violations|@flatten").Array() {
		if strings.Contains(v.Get("quotaId").Str, "PerDay") || v.Get("quotaValue").String() == "0" {
			return true
		}
	}
	return f.status == http.StatusPaymentRequired && f.header.Get("Retry-After") == "" ||
		f.status == http.StatusTooManyRequests && f.says("limit: 0,") ||
		f.status == http.StatusBadRequest && f.says("usage limits", "credit balance") ||
		f.labelled("insufficient_quota", "billing_error", "credit_balance_exhausted", "enforced_spend_limit_reached", "organization_usage_limit_exceeded") ||
		f.labelHolds("spend_limit_exceeded")
}

func (f *failure) overflowed() bool {
	return f.labelled("request_too_large", "context_length_exceeded", "exceed_context_size_error") ||
		f.says("input token count") && f.says("exceeds the maximum") ||
		f.says("prompt is too long", "prompt too long", "exceeds the context window", "maximum context length",
			"maximum allowed input length", "maximum prompt length", "exceeds the available context size",
			"reduce the length of the messages", "no user query found", "exceed context limit", "longer than the model's context length",
			"greater than the context length", "context window exceed", "exceeded model token limit", "range of input length should be")
}

// aboutSignature reports whether the server refused thinking that was sent back to it.
func (f *failure) aboutSignature() bool {
	return f.status == http.StatusBadRequest && f.kind() == llm.KindInvalid &&
		(f.labelled("invalid_encrypted_content") || f.says("signature", "bound to a different conversation", "encrypted content", "encrypted_content"))
}

// delay returns how long the server asked to be left alone, or 0 if it did not say.
func (f *failure) delay() time.Duration {
	const longest = 365 * 24 * time.Hour
	for _, number := range []struct {
		text string
		unit time.Duration
	}{
		{f.header.Get("Retry-After-Ms"), time.Millisecond},
		{f.header.Get("Retry-After"), time.Second},
		{strings.TrimSuffix(f.object.Get("details.#.retryDelay|0").Str, "s"), time.Second},
	} {
		if n, err := strconv.ParseFloat(number.text, 64); err == nil && n >= 0 {
			return max(time.Duration(min(n*float64(number.unit), float64(longest))), time.Millisecond)
		}
		if date, err := http.ParseTime(number.text); err == nil {
			return max(time.Until(date), time.Millisecond)
		}
	}
	return 0
}
