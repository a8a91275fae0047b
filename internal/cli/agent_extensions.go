package cli

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"pcop/internal/extension"
	"pcop/internal/harness"
)

func extensionOptions(opts *agentOptions, front frontEnd) harness.ExtensionOptions {
	options := harness.ExtensionOptions{Named: opts.extensions, OnlyNamed: opts.noExtensions}
	switch {
	case opts.mode == modeRPC:
		options.Mode = extension.RPC
	case opts.mode == modeJSON:
		options.Mode = extension.JSON
	case front.ui != nil:
		options.Mode, options.UI = extension.Terminal, front.ui
	}
	return options
}

// loadExtensions reads the part of the command line that depends on extensions:
// their flags, and the names of their tools. It returns the prompts.
func loadExtensions(ctx context.Context, h *harness.Harness, opts *agentOptions) (args []string, err error) {
	if err := h.LoadExtensions(ctx); err != nil {
		return nil, err
	}
	if err := h.CheckTools(); err != nil {
		return nil, err
	}
	host := h.Extensions()
	if host == nil {
		return opts.arguments(nil)
	}
	flags := pflag.NewFlagSet("extensions", pflag.ContinueOnError)
	for _, info := range host.Infos() {
		for _, flag := range info.Flags {
			switch {
			case opts.flags.Lookup(flag.Name) != nil:
				h.Project.Warn(fmt.Sprintf("--%s is pcop's own flag, so the extension %s never gets it", flag.Name, info.Name()))
			case flag.Type == "boolean":
				flags.Bool(flag.Name, false, flag.Description)
			default:
				flags.String(flag.Name, "", flag.Description)
			}
		}
	}
	if args, err = opts.arguments(flags); err != nil || flags.NFlag() == 0 {
		return args, err
	}
	values := map[string]string{}
	flags.Visit(func(flag *pflag.Flag) { values[flag.Name] = flag.Value.String() })
	return args, host.SetFlags(ctx, values)
}
