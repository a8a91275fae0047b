package cli

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

// Whatever comes before "--", all that follows it is a prompt.
func FuzzAgentArguments(f *testing.F) {
	f.Add("-cp --sandbox off -nt -t +grep --model=a/b", "--yolo")
	f.Add("-é - -=", "")
	f.Fuzz(func(t *testing.T, before, prompt string) {
		opts, flags := &agentOptions{}, pflag.NewFlagSet("pcop", pflag.ContinueOnError)
		flags.SetOutput(io.Discard)
		opts.declare(flags)
		// A last flag that takes a value gets the word.
		if opts.parse(flags, append(strings.Fields(before), "word", "--", prompt)) != nil {
			return
		}
		if args, err := opts.arguments(nil); err == nil && !slices.Contains(args, prompt) {
			t.Errorf("the prompts are %q", args)
		}
	})
}
