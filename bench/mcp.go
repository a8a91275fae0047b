package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func init() { register(overMCP(24), overMCP(240)) }

// overMCP shows what the server adds to a job. It compares wall time, as a job's own process is no child of the server.
func overMCP(files int) scenario {
	const op = "Rename it in {file}"
	call := func(t *trial) error {
		client := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, nil)
		session, err := client.Connect(context.Background(), &mcp.CommandTransport{Command: t.command("pcop", "serve")}, nil)
		if err != nil {
			return err
		}
		result, err := session.CallTool(context.Background(), &mcp.CallToolParams{
			Name: "burst", Arguments: map[string]string{"model": model, "files": "src/**/*.go", "op": op},
		})
		if err == nil && result.IsError {
			said, _ := json.Marshal(result.Content) // it came as JSON
			err = fmt.Errorf("the call failed: %s", said)
		}
		return errors.Join(err, session.Close())
	}
	direct := running("pcop", "burst", "-m", model, "--files", "src/**/*.go", "--op", op)
	timed := func(name string, run func(*trial) error) side {
		return side{name, func(t *trial) error {
			start := time.Now()
			err := run(t)
			t.own = time.Since(start).Seconds() * 1000
			return err
		}}
	}
	return scenario{
		name: fmt.Sprint("mcp-", files), about: fmt.Sprintf("a burst of %d files through `pcop serve`, beside the command", files),
		script: renameScript, setup: sources(files), check: renamed(files),
		sides: []side{timed("pcop", call), timed("command", direct.run)}, own: "wall ms",
	}
}
