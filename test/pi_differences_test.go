//go:build peers

package test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// This file takes out of Pi's and pcop's records all that may differ: what is
// random or a matter of timing, and what docs/pi.md lists.

type jsonObject = map[string]any

var (
	// Only the presence and type of these is compared.
	randomFields = []string{
		"timestamp", "id", "parentId", "targetId", "entryId", "leafId", "firstKeptEntryId", "sessionId", "sessionFile",
		"toolCallId", "responseId", "thinkingSignature", "thoughtSignature", "textSignature", "baseUrl", "durationMs", "delayMs",
	}
	wordedFields    = []string{"errorMessage", "finalError", "error", "patch"}
	estimatedFields = []string{"estimatedTokensAfter", "tokensBefore"}

	// One program has these, and the other does not.
	unsharedFields = []string{"providerThinkingLevel", "responseModel", "totalFromProvider", "structuredContent"}
	modelFields    = []string{"id", "api", "provider", "baseUrl", "reasoning", "input", "cost", "contextWindow", "maxTokens"}
)

// sameInBoth returns records as lines that Pi and pcop must agree on.
func sameInBoth(records []gjson.Result) string {
	var lines strings.Builder
	for _, record := range joinDeltas(records) {
		line, _ := json.Marshal(normalize("", record))
		fmt.Fprintf(&lines, "%s %s\n", record["type"], line)
	}
	return lines.String()
}

// joinDeltas makes one delta of each block's, and drops empty blocks and tools' progress.
func joinDeltas(records []gjson.Result) (joined []jsonObject) {
	var pending string
	for _, r := range records {
		record, _ := r.Value().(jsonObject)
		event, _ := record["assistantMessageEvent"].(jsonObject)
		kind := r.Get("assistantMessageEvent.type").Str
		switch {
		case record["type"] == "tool_execution_update":
			continue
		case strings.HasSuffix(kind, "_delta"):
			pending += r.Get("assistantMessageEvent.delta").Str
			continue
		case kind == "text_end" && pending == "":
			joined = joined[:len(joined)-1]
			continue
		case strings.HasSuffix(kind, "_end"):
			event["deltas"], pending = strings.TrimSpace(pending), ""
		}
		// Pi prints a reply that it is still filling in.
		if event != nil {
			record["usage"] = record["usage"] != nil
		}
		if record["type"] == "message_start" && r.Get("message.role").Str == "assistant" {
			record["message"] = r.Get("message.{role,api,provider,model}").Value()
		}
		joined = append(joined, record)
	}
	return joined
}

// normalize returns the value of a field.
func normalize(key string, value any) any {
	if slices.Contains(slices.Concat(randomFields, wordedFields, estimatedFields), key) {
		return fmt.Sprintf("%T", value)
	}
	switch v := value.(type) {
	case float64:
		return math.Round(v*1e9) / 1e9
	case []any:
		if key == "models" { // the catalogs differ
			return len(v) > 0
		}
		v = slices.DeleteFunc(v, func(item any) bool { block, _ := item.(jsonObject); return block["text"] == "" })
		if key == "commands" {
			v = slices.DeleteFunc(v, func(item any) bool { command, _ := item.(jsonObject); return command["name"] == "meta" })
		}
		for i := range v {
			v[i] = normalize(key, v[i])
		}
		return v
	case jsonObject:
		if v["role"] == "system" { // the prompts and tool descriptions differ
			return jsonObject{"sections": v["sections"] != nil, "toolsAdded": v["toolsAdded"] != nil}
		}
		trim(v)
		for k := range v {
			v[k] = normalize(k, v[k])
		}
	}
	return value
}

// trim removes an object's fields that may differ.
func trim(v jsonObject) {
	maps.DeleteFunc(v, func(key string, value any) bool {
		switch key {
		case "cacheWrite1h", "reasoning":
			return value == 0.0
		case "durationMs":
			return v["role"] != nil
		case "details":
			details, ok := value.(jsonObject)
			return ok && len(details) == 0
		}
		isModel := v["maxTokens"] != nil
		return slices.Contains(unsharedFields, key) || isModel && !slices.Contains(modelFields, key)
	})
	result, isEvent := v["result"].(jsonObject)
	if isEvent {
		delete(result, "isError")
	} else {
		result = v
	}
	if result["content"] != nil && (v["isError"] == true || v["toolName"] == "write" || v["toolName"] == "edit") {
		result["content"] = "in the tool's own words"
	}
}
