package native

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"pcop/internal/llm"
)

const cacheVersion = 1

// A cache answers a read-only conversation with the replies that the same one
// got before. Its tool calls run again, and a reply is used only if all before
// it, their results included, is the same as it was. From the first difference
// on, the model is asked.
type cache struct {
	dir  string
	next llm.Client

	stored   []exchange // what may still be replayed
	made     []exchange // this conversation so far
	asked    bool       // the model, at least once
	unusable bool
}

type exchange struct {
	Request string       `json:"request"` // its digest
	Reply   *llm.Message `json:"reply"`
}

type cacheFile struct {
	Version   int        `json:"version"`
	Exchanges []exchange `json:"exchanges"`
}

// onlyReads reports whether a tool is known to have no effect.
func onlyReads(tool string) bool {
	return slices.Contains([]string{"read", "grep", "find", "ls"}, tool)
}

// spoil keeps the conversation out of the cache.
func (c *cache) spoil() { c.unusable = true }

func (c *cache) hit() bool { return len(c.made) > 0 && !c.asked }

// Stream implements [llm.Client].
func (c *cache) Stream(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Message, error) {
	digest := digestOf(req)
	if len(c.made) == 0 {
		c.load(digest)
	}
	if len(c.stored) > 0 && c.stored[0].Request == digest && c.stored[0].Reply != nil {
		reply := c.stored[0].Reply
		reply.Usage, reply.Timestamp = llm.Usage{}, llm.NewReply(req).Timestamp
		c.made, c.stored = append(c.made, c.stored[0]), c.stored[1:]
		return reply, nil
	}
	c.stored, c.asked = nil, true
	reply, err := c.next.Stream(ctx, req, emit)
	if err == nil {
		c.made = append(c.made, exchange{digest, reply})
	}
	return reply, err
}

// load finds the conversation that began with a request. Any trouble is a miss.
func (c *cache) load(digest string) {
	var file cacheFile
	if data, err := os.ReadFile(c.path(digest)); err == nil && json.Unmarshal(data, &file) == nil && file.Version == cacheVersion {
		c.stored = file.Exchanges
	}
}

func (c *cache) save() error {
	if c.unusable || !c.asked || len(c.made) == 0 {
		return nil
	}
	data, err := json.Marshal(cacheFile{cacheVersion, c.made})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(c.path(c.made[0].Request), data, 0o600, renameio.WithTempDir(c.dir))
}

func (c *cache) path(digest string) string { return filepath.Join(c.dir, digest+".json") }

// digestOf returns a SHA-256 of all that a model's reply depends on.
func digestOf(req *llm.Request) string {
	sum := sha256.New()
	add := func(values ...any) { _ = json.NewEncoder(sum).Encode(values) } // strings and checked schemas
	add(req.Model.String(), req.Model.BaseURL, req.Thinking, req.System, req.Tools)
	if req.Model.API == llm.APIScript {
		script, _ := os.ReadFile(req.Model.ID) // if it is gone, the request will say so
		add(script)
	}
	for _, m := range req.Messages {
		add(m.Role, m.IsError, m.Summary)
		for _, block := range m.Content {
			var args any // decoded, since storing them changes their spacing
			_ = json.Unmarshal(block.Arguments, &args)
			add(block.Type, block.Text, block.Data, block.Name, args)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}
