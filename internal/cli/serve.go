package cli

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"pcop/internal/mcp"
	"pcop/internal/paths"
	"pcop/internal/sandbox"
)

type serveOptions struct {
	cwd, sandbox string
	wait         time.Duration
	yolo         bool
	allowWrite   []string
}

func (a *app) serveCommand() *cobra.Command {
	opts := serveOptions{wait: mcp.DefaultWait}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Offer jobs as the tools of an MCP server on stdio",
		Long: `Serve the tools run, till_done, burst, pipeline and job to an MCP client, which
starts this command. Their arguments are the flags of the commands, and their results
are the same. A job goes on after its call has returned and after the server has ended.`,
		Example: `  pcop install --mcp                      # for Claude Code
  pcop serve --cwd ~/src/app --wait 10m   # in another client's list of servers`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := a.serverOptions(opts)
			if err != nil {
				return err
			}
			if isTerminal(a.stdin) {
				a.notify("waiting for an MCP client on standard input; Ctrl+D ends it")
			}
			return mcp.Serve(cmd.Context(), a.stdin, a.stdout, options)
		},
	}
	f := cmd.Flags()
	f.StringVarP(&opts.cwd, "cwd", "d", "", "the project's `DIR`, which calls cannot leave")
	f.Func("wait", "return from a call after this `TIME`, as 10m or in seconds, if its job is still running (default 50s)", func(s string) (err error) {
		opts.wait, err = mcp.ParseWait(s)
		return err
	})
	f.StringVar(&opts.sandbox, "sandbox", "", "confine every job's commands: `MODE` is auto, require or off (default auto)")
	f.StringArrayVar(&opts.allowWrite, "allow-write", nil, "let jobs work in and write to `PATH` too; repeatable")
	f.BoolVar(&opts.yolo, "yolo", false, "allow commands that the firewall would ask about; what it denies stays denied")
	return cmd
}

func (a *app) serverOptions(opts serveOptions) (options mcp.Options, err error) {
	options = mcp.Options{Dirs: a.dirs, Version: Version, Wait: opts.wait}
	if options.Dir, err = a.folder(opts.cwd); err != nil {
		return options, err
	}
	// Some clients start their servers in the home folder or in /, which nobody chose as a project.
	if opts.cwd != "" || !paths.Within(options.Dir, paths.Real(a.dirs.Home)) {
		options.Reach = []string{sandbox.ProjectOf(options.Dir, a.dirs)}
	}
	if opts.sandbox != "" {
		if _, err := sandbox.ParseMode(opts.sandbox); err != nil {
			return options, err
		}
		options.Flags = append(options.Flags, "--sandbox="+opts.sandbox)
	}
	for _, path := range opts.allowWrite {
		options.Flags = append(options.Flags, "--allow-write="+a.dirs.Abs("", path))
		options.Reach = append(options.Reach, paths.Real(a.dirs.Abs("", path)))
	}
	if opts.yolo {
		options.Flags = append(options.Flags, "--yolo")
	}
	options.Self, err = os.Executable()
	return options, err
}
