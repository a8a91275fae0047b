package test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pcop/internal/testkit"
)

// An rpcClient drives `pcop --mode rpc`, or Pi's.
type rpcClient struct {
	t       *testing.T
	cmd     *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Scanner
	stderr  bytes.Buffer
	calls   int
	records []gjson.Result // all that it has read
}

func startRPC(t *testing.T, user *testkit.User, program string, args ...string) *rpcClient {
	t.Helper()
	c := &rpcClient{t: t, cmd: user.Cmd(program, append([]string{"--mode", "rpc"}, args...)...)}
	c.cmd.Stderr = &c.stderr
	out, err := c.cmd.StdoutPipe()
	if err == nil {
		c.in, err = c.cmd.StdinPipe()
	}
	if err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	// A record that never comes should fail this test, and not hang the suite.
	watchdog := time.AfterFunc(2*time.Minute, func() { _ = c.cmd.Process.Kill() })
	t.Cleanup(func() { watchdog.Stop() })
	c.out = bufio.NewScanner(out)
	c.out.Buffer(nil, 64<<20)
	return c
}

func (c *rpcClient) send(line string) {
	c.t.Helper()
	if _, err := fmt.Fprintln(c.in, line); err != nil {
		c.t.Fatal(err)
	}
}

// await reads up to the next record whose field has a value.
func (c *rpcClient) await(field, value string) gjson.Result {
	c.t.Helper()
	for c.out.Scan() {
		record := gjson.Parse(c.out.Text())
		c.records = append(c.records, record)
		if record.Get(field).String() == value {
			return record
		}
	}
	err := c.cmd.Wait()
	c.t.Fatalf("the output ended (%v) before %s was %q\n%s\n%v", err, field, value, &c.stderr, c.records)
	return gjson.Result{}
}

// call sends a command with further fields, given as JSON members, and returns its response.
func (c *rpcClient) call(kind string, fields ...string) gjson.Result {
	c.t.Helper()
	c.calls++
	id := fmt.Sprint("call-", c.calls)
	c.send("{" + strings.Join(append([]string{member("id", id), member("type", kind)}, fields...), ",") + "}")
	return c.await("id", id)
}

// do is call for a command that must succeed. It returns the response's data.
func (c *rpcClient) do(kind string, fields ...string) gjson.Result {
	c.t.Helper()
	response := c.call(kind, fields...)
	for response.Get("type").Str != "response" { // a command's events may carry its id
		response = c.await("id", response.Get("id").Str)
	}
	if !response.Get("success").Bool() {
		c.t.Fatalf("%s failed: %s", kind, response)
	}
	return response.Get("data")
}

// prompt sends a message, and waits until the agent is idle.
func (c *rpcClient) prompt(message string) {
	c.t.Helper()
	c.do("prompt", member("message", message))
	c.await("type", "agent_settled")
}

// close ends the input, reads the rest of the output and returns the exit code.
func (c *rpcClient) close() int {
	_ = c.in.Close() // the exit code says more
	for c.out.Scan() {
		c.records = append(c.records, gjson.Parse(c.out.Text()))
	}
	_ = c.cmd.Wait()
	return testkit.ExitCode(c.cmd.ProcessState)
}

func member(name, value string) string { return fmt.Sprintf("%q:%q", name, value) }
