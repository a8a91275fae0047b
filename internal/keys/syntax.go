package keys

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	commandTimeout = 10 * time.Second
	// outputLife is short enough for tokens that expire, and spares a burst a process for each request.
	outputLife = 30 * time.Second
)

type output struct {
	value string
	at    time.Time
}

func isCommand(value string) bool { return strings.HasPrefix(value, "!") }

// evaluate reads a value in Pi's syntax: "!command" is that command's output,
// "$NAME" and "${NAME}" are variables, and "$$" and "$!" are escapes.
func (s *Store) evaluate(ctx context.Context, value string, env map[string]string) (string, error) {
	if isCommand(value) {
		return s.run(ctx, value[1:])
	}
	return s.interpolate(value, env)
}

func (s *Store) interpolate(value string, env map[string]string) (result string, err error) {
	result = os.Expand(value, func(name string) string {
		if !isVariable(name) {
			return unescape(name)
		}
		found := cmp.Or(env[name], os.Getenv(name), s.secrets[name])
		if found == "" {
			err = fmt.Errorf("$%s is not set; set it, or write $$ for a plain dollar sign", name)
		}
		return found
	})
	return result, err
}

// references returns the variables that a value names.
func references(value string) (names []string) {
	if isCommand(value) {
		return nil
	}
	os.Expand(value, func(name string) string {
		if isVariable(name) {
			names = append(names, name)
		}
		return ""
	})
	return names
}

// isVariable tells a name from the special parameters that [os.Expand] also reports.
func isVariable(name string) bool { return !strings.ContainsAny(name[:1], "*#$@!?-0123456789") }

func unescape(special string) string {
	if special == "$" || special == "!" {
		return special
	}
	return "$" + special
}

// run does not use the agent's runner: the command is the user's own, and must reach their key stores.
func (s *Store) run(ctx context.Context, command string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last, ok := s.printed[command]; ok && time.Since(last.at) < outputLife {
		return last.value, nil
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", command)
	cmd.WaitDelay = time.Second
	stdout, err := cmd.Output()
	value := strings.TrimSpace(string(stdout))
	if err == nil && value == "" {
		err = errors.New("it printed nothing")
	}
	if err != nil {
		return "", fmt.Errorf("its command failed (%w); try it in a shell", err)
	}
	s.printed[command] = output{value, time.Now()}
	s.announce(value)
	return value, nil
}
