package claude

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
	"pcop/internal/llm/anthropic"
	"pcop/internal/prompt"
	"pcop/internal/text"
)

const (
	greeting = "hi"
	dummyKey = "sk-ant-dummy-key-for-a-recorder"
	// patience is how long a program may take to send its request. MCP servers can be slow to start.
	patience = 90 * time.Second
)

// A Comparison measures the first request of several agents in one project.
type Comparison struct {
	Lean
	// Trusted lets Pi load the project's code, and Claude Code its settings, which can run commands.
	Trusted bool
	// Own is the request that pcop would send, without messages. Its model is one of Anthropic's.
	Own *llm.Request
}

// A Measure is the size of one agent's first request, in bytes of JSON.
type Measure struct {
	Agent    string `json:"agent"`
	Model    string `json:"model,omitempty"`
	Bytes    int    `json:"bytes"`
	Tokens   int    `json:"tokens"`
	System   int    `json:"system"`
	Tools    int    `json:"tools"`
	Messages int    `json:"messages"`
	Error    string `json:"error,omitempty"` // why it was not measured
}

// Run starts each agent with a recorder for its provider, all at once. No model is reached.
func (c Comparison) Run(ctx context.Context) []Measure {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no request came within %v", patience))
	defer cancel()
	agents := []struct {
		name string
		run  func(ctx context.Context, url string) error
	}{
		{"claude", func(ctx context.Context, url string) error { return c.claude(ctx, url, false) }},
		{"pcop lean", func(ctx context.Context, url string) error { return c.claude(ctx, url, true) }},
		{"pi", c.pi},
		{"pcop", c.own},
	}
	measures := make([]Measure, len(agents))
	var wg sync.WaitGroup
	for i, agent := range agents {
		wg.Go(func() {
			measures[i] = measure(func(url string) error { return agent.run(ctx, url) })
			measures[i].Agent = agent.name
		})
	}
	wg.Wait()
	return measures
}

func measure(run func(url string) error) Measure {
	r, err := newRecorder()
	if err != nil {
		return Measure{Error: err.Error()}
	}
	err = run(r.url)
	body := r.stop()
	if body == nil {
		return Measure{Error: text.Line(cmp.Or(err, errors.New("it sent no request")).Error(), 300)}
	}
	size := func(key string) int { return len(gjson.GetBytes(body, key).Raw) }
	return Measure{
		Model: gjson.GetBytes(body, "model").Str, Bytes: len(body), Tokens: prompt.Tokens(len(body)),
		System: size("system"), Tools: size("tools"), Messages: size("messages"),
	}
}

func (c Comparison) own(ctx context.Context, url string) error {
	request, model := *c.Own, *c.Own.Model
	model.BaseURL = url
	request.Model, request.Auth = &model, llm.Auth{Key: dummyKey}
	request.Messages = []*llm.Message{llm.NewMessage(llm.RoleUser, llm.Text(greeting))}
	_, err := anthropic.New().Stream(ctx, &request, func(llm.Delta) {})
	return err
}

func (c Comparison) claude(ctx context.Context, url string, lean bool) error {
	program, err := Find()
	if err != nil {
		return err
	}
	if path := c.projectCode(); path != "" && !c.Trusted && !Trusts(c.Dirs, c.Dir) {
		return fmt.Errorf("%s can run commands; pass --approve if you trust it", c.Dirs.Short(path))
	}
	env := offline(url)
	if managed, _ := text.ReadFile(managedSettings()); slices.ContainsFunc(gjson.Get(managed, "env.@keys").Array(), func(name gjson.Result) bool {
		return env[name.Str] != nil
	}) {
		return fmt.Errorf("%s decides where requests go, so a model could be reached", managedSettings())
	}

	args := []string{"--no-session-persistence", "-p", greeting}
	settings := object{}
	if lean {
		system, err := c.system()
		if err != nil {
			return err
		}
		args, settings = append(args, "--tools="+leanTools, "--system-prompt="+system), leanSettings()
	}
	// Settings outrank the environment, and those of a flag outrank the files. No hook should see this run.
	merge(settings, object{"env": env, "disableAllHooks": true, "apiKeyHelper": ""})
	return c.exec(ctx, env, program, append([]string{"--settings=" + encode(settings)}, args...)...)
}

// projectCode returns a file of the project, or above it, whose commands claude -p would run without asking.
func (c Comparison) projectCode() string {
	for dir := c.Dir; dir != c.Dirs.Home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		files := append(projectSettings(dir), filepath.Join(dir, ".mcp.json"))
		if i := slices.IndexFunc(files, exists); i >= 0 {
			return files[i]
		}
	}
	return ""
}

// offline returns the variables that send all requests to the recorder at url.
func offline(url string) object {
	env := object{
		"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": dummyKey,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1", "PI_OFFLINE": "1", "PI_TELEMETRY": "0",
	}
	for name := range strings.FieldsSeq(`ANTHROPIC_AUTH_TOKEN ANTHROPIC_UNIX_SOCKET CLAUDE_CODE_OAUTH_TOKEN
		CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_VERTEX CLAUDE_CODE_USE_FOUNDRY CLAUDE_CODE_USE_MANTLE CLAUDE_CODE_USE_ANTHROPIC_AWS`) {
		env[name] = ""
	}
	for name, value := range map[string]string{"HTTPS_PROXY": url, "HTTP_PROXY": url, "NO_PROXY": "127.0.0.1"} {
		env[name], env[strings.ToLower(name)] = value, value
	}
	return env
}

// pi gives Pi a provider of its own, as the user's files may send a known one anywhere.
func (c Comparison) pi(ctx context.Context, url string) error {
	program, err := exec.LookPath("pi")
	if err != nil {
		return errors.New("pi is not on the PATH")
	}
	dir, err := os.MkdirTemp("", "pcop-compare-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	provider := object{"baseUrl": url, "apiKey": dummyKey, "api": llm.APIAnthropic, "models": []any{object{
		"id": c.Own.Model.ID, "name": c.Own.Model.ID, "reasoning": true, "input": []string{"text"}, "contextWindow": 1_000_000, "maxTokens": 64_000,
		"cost": object{"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0},
	}}}
	extension := filepath.Join(dir, "recorder.js")
	if err := write(extension, item{text: `export default (pi) => pi.registerProvider("recorder", ` + encode(provider) + ")"}); err != nil {
		return err
	}
	args := []string{"--extension", extension, "--model", "recorder/" + c.Own.Model.ID, "--no-session", "-p", greeting}
	if c.Trusted {
		args = append(args, "--approve")
	}
	return c.exec(ctx, offline(url), program, args...)
}

func (c Comparison) exec(ctx context.Context, env object, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = c.Dir, os.Environ()
	for name, value := range env {
		cmd.Env = append(cmd.Env, fmt.Sprintf("%s=%s", name, value))
	}
	// Its MCP servers end with it.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", cmp.Or(context.Cause(ctx), err), output)
	}
	return nil
}
