package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"pcop/internal/config"
	"pcop/internal/fault"
	"pcop/internal/text"
	"pcop/internal/trust"
)

type trustResult struct {
	Status string `json:"status"`
	Folder string `json:"folder"`
	// Trust is what holds for the folder now. After --forget, a folder above it may decide.
	Trust trust.Decision `json:"trust"`
}

func (a *app) trustCommand() *cobra.Command {
	var never, forget bool
	cmd := &cobra.Command{
		Use:   "trust [FOLDER]",
		Short: "Let a project's code and settings load",
		Long: `Record that you trust a folder, by default this one, and all below it. Its extensions, settings and the
commands in its skills then load, for the agent and for jobs, and run with your rights. Pi shares the decision.`,
		Example: `  pcop trust
  pcop trust --never ~/Downloads`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			level := trust.Of(!never)
			if forget && never {
				return fault.New(fault.Usage, "--never and --forget cannot be used together")
			} else if forget {
				level = trust.Undecided
			}
			return a.trust(strings.Join(args, ""), level)
		},
	}
	cmd.Flags().BoolVar(&never, "never", false, "distrust it: not even its instructions load")
	cmd.Flags().BoolVar(&forget, "forget", false, "remove the decision on it")
	return a.withResult(cmd)
}

func (a *app) trust(folder string, level trust.Level) (err error) {
	result := trustResult{Status: "ok"}
	if level == trust.Undecided {
		result.Folder = a.dirs.Abs("", folder) // it may be gone
	} else if result.Folder, err = a.folder(folder); err != nil {
		return err
	}
	settings, err := config.LoadSettings(a.dirs)
	if err != nil {
		return err
	}
	if err := trust.In(a.dirs).Save(map[string]trust.Level{result.Folder: level}); err != nil {
		return err
	}
	if result.Trust, err = trust.Decide(trust.Query{Dir: result.Folder, Dirs: a.dirs, Default: settings.DefaultProjectTrust}); err != nil {
		return err
	}
	return a.printResult(result, func(w io.Writer) {
		line := fmt.Sprintf("%s is %s", a.dirs.Short(result.Folder), result.Trust.Level)
		if result.Trust.Source != "" {
			line += ", by " + a.dirs.Short(result.Trust.Source)
		}
		fmt.Fprintln(w, text.Plain(line))
	})
}
