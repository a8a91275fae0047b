package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pcop/internal/fault"
	"pcop/internal/job"
)

// A tool stands for a command. Each byte of its description and schema is paid
// for in every request of the client, so only the commonest flags are declared.
type tool struct {
	name, description string
	command           string   // "" if the argument "action" names it
	declared          []string // the arguments in the schema, of which the first `required` must be given
	required          int
	operands          []string // the arguments that follow the flags
}

func tools() []tool {
	return []tool{
		{
			name: "run", command: job.KindRun, declared: []string{"prompt", "check", "model"}, required: 1, operands: []string{"prompt"},
			description: "Have a cheap model do a coding task; check is a shell command that must pass. " +
				"Each pcop tool takes more arguments (cwd, protect, budget...): help:true lists them",
		},
		{
			name: "till_done", command: job.KindTillDone, declared: []string{"prompt", "check", "model"}, required: 1, operands: []string{"prompt"},
			description: "Like run, in many rounds, for a long task",
		},
		{
			name: "burst", command: job.KindBurst, declared: []string{"files", "op", "check", "model"}, required: 2,
			description: "Do op to each file in the glob files, in parallel. {file} expands in op and check",
		},
		{
			name: "pipeline", command: "pipeline", declared: []string{"name", "input"}, required: 1, operands: []string{"name", "input"},
			description: "Run a pipeline by name or YAML path",
		},
		{
			name: "job", declared: []string{"action", "job"}, required: 1, operands: []string{"job"},
			description: "Act on a job, by default the newest",
		},
	}
}

// actions maps each action of the tool "job" to its command.
func actions() map[string]string {
	return map[string]string{"status": "jobs show", "wait": "jobs show", "cancel": "jobs cancel", "undo": "undo", "resume": "resume"}
}

func (t tool) schema() map[string]any {
	properties := map[string]any{}
	for _, name := range t.declared {
		property := map[string]any{"type": "string"}
		if name == "action" {
			property["enum"] = slices.Sorted(maps.Keys(actions()))
		}
		properties[name] = property
	}
	return map[string]any{"type": "object", "properties": properties, "required": t.declared[:t.required]}
}

// A call is a tool call, as a command line.
type call struct {
	args   []string
	starts bool          // the command starts or resumes a job
	wait   time.Duration // how long to follow the job, if it is running
	help   bool
	onJob  bool // the command is about a job that exists

	job, cwd, summary string // the arguments that say where it acts
}

// parse turns a call's arguments into flags of the same names. The command itself validates them.
func (t tool) parse(arguments json.RawMessage, opts Options) (call, error) {
	given, err := decode(arguments)
	if err != nil {
		return call{}, err
	}
	take := func(name string) string {
		defer delete(given, name)
		return strings.Join(given[name], " ")
	}
	command, action := t.command, ""
	if command == "" {
		action = take("action")
		if command = actions()[action]; command == "" {
			return call{}, fault.New(fault.Usage, "%q is not an action", action).WithHint("use status, wait, cancel, undo or resume")
		}
	}
	c := call{args: strings.Fields(command), starts: t.command != "" || action == "resume", onJob: t.command == ""}
	if take("help") == "true" {
		return call{args: append(c.args, "--help"), help: true}, nil
	}
	last := func(name string) string { // as with any flag, the last value holds
		values := append([]string{""}, given[name]...)
		return values[len(values)-1]
	}
	c.job, c.cwd, c.summary = strings.Join(given["job"], " "), last("cwd"), last("summary")
	if c.wait, err = ParseWait(cmp.Or(take("wait"), opts.Wait.String())); err != nil {
		return call{}, err
	}
	if take("detach") == "true" || !c.starts && action != "wait" {
		c.wait = 0
	}
	operands := []string{"--"}
	for i, name := range t.operands {
		value := take(name)
		if value == "" {
			continue
		}
		if len(operands) <= i { // it would take the place of the one before
			return call{}, fault.New(fault.Usage, "%s needs %s", name, t.operands[i-1])
		}
		operands = append(operands, value)
	}
	if c.starts {
		c.args = append(c.args, opts.Flags...)
		if !slices.Contains(given["dry-run"], "true") {
			c.args = append(c.args, "--detach")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if way := userOnlyFlags()[name]; way != "" {
			return call{}, fault.New(fault.Usage, "a tool call may not set %s", name).WithHint("only the user can: %s", way)
		}
		for _, value := range given[name] {
			c.args = append(c.args, "--"+name+"="+value)
		}
	}
	c.args = append(c.args, operands...)
	return c, nil
}

// userOnlyFlags returns the flags that loosen a job's confinement, and the
// user's way to each. The caller is a model, so it may not give them.
func userOnlyFlags() map[string]string {
	return map[string]string{
		"yolo": "`pcop serve --yolo`", "sandbox": "`pcop serve --sandbox MODE`", "allow-write": "`pcop serve --allow-write PATH`",
		"approve": "`pcop trust`", "extension": "`pcop ext deploy`", "no-extensions": "on the command line",
		"files-from": "on the command line; here, files takes a list",
	}
}

// ParseWait reads a time to follow a job for. A bare number is seconds.
func ParseWait(given string) (time.Duration, error) {
	if strings.Trim(given, "0123456789.") == "" {
		given += "s"
	}
	wait, err := time.ParseDuration(given)
	if err != nil || wait < 0 {
		return 0, fault.New(fault.Usage, "wait: %q is not a time", given).WithHint("give seconds, or a time such as 10m")
	}
	return wait, nil
}

// decode returns the values of each argument, under the name of its flag.
func decode(arguments json.RawMessage) (map[string][]string, error) {
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	if len(arguments) > 0 && decoder.Decode(&object) != nil {
		return nil, fault.New(fault.Usage, "the arguments are not a JSON object")
	}
	given := map[string][]string{}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		name := strings.ReplaceAll(strings.ToLower(key), "_", "-")
		if name == "" || name[0] == '-' || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz-") != "" {
			return nil, fault.New(fault.Usage, "%q is not the name of an argument", key).WithHint("help:true lists the flags; leave out their dashes")
		}
		given[name] = append(given[name], valuesOf(object[key])...)
	}
	return given, nil
}

// valuesOf returns what to give a flag: a list repeats it, and an object repeats it with KEY=VALUE.
func valuesOf(value any) (values []string) {
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			values = append(values, valuesOf(item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			values = append(values, key+"="+strings.Join(valuesOf(value[key]), " "))
		}
	default:
		values = append(values, fmt.Sprint(value))
	}
	return values
}
