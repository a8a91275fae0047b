package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"pcop/internal/chart"
	"pcop/internal/fault"
	"pcop/internal/job"
	"pcop/internal/pipeline"
	"pcop/internal/text"
)

type pipelineOptions struct {
	jobFlags
	vars                map[string]string
	list, print, schema bool
}

func (a *app) pipelineCommand() *cobra.Command {
	opts := pipelineOptions{vars: map[string]string{}}
	cmd := &cobra.Command{
		Use:   "pipeline FILE|NAME [INPUT...]",
		Short: "Run the stages of a YAML file as one job",
		Long: `Run stages (tasks, loops, bursts, commands and reviews) with one budget, one resume
and one undo. The whole file is validated before anything is spent. INPUT is the
value of {{input}}; a "-" among its words reads stdin.

Built in: scout-plan-build, self-audit and tdd. A flag such as -m overrides every
stage's own key. --check goes to the last stage that writes, and must also pass
on the finished tree.`,
		Example: `  pcop pipeline scout-plan-build 'Add rate limiting to the API' --check 'go test ./...'
  pcop pipeline tdd 'Slugs drop accents' --check 'npm test'
  pcop pipeline self-audit
  pcop pipeline --print tdd > mine.yaml
  pcop pipeline review.yaml --set base=main --dry-run`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.pipeline(cmd.Context(), &opts, args) },
	}
	f := cmd.Flags()
	f.Func("set", "give {{vars.KEY}} a value, as `KEY=VALUE`; repeatable", func(pair string) error {
		key, value, ok := strings.Cut(pair, "=")
		if opts.vars[key] = value; !ok || key == "" {
			return errors.New("write it as KEY=VALUE")
		}
		return nil
	})
	f.BoolVar(&opts.list, "list", false, "list the pipelines that have a name")
	f.BoolVar(&opts.print, "print", false, "print the pipeline's YAML, to start one of your own from")
	f.BoolVar(&opts.schema, "schema", false, "print the JSON Schema of the format, for editors")
	maxTurnsFlag(&opts.jobFlags, f)
	concurrencyFlag(&opts.jobFlags, f)
	return a.withJobFlags(cmd, &opts.jobFlags)
}

func (a *app) pipeline(ctx context.Context, opts *pipelineOptions, args []string) error {
	switch {
	case opts.schema:
		_, err := a.stdout.Write(pipeline.Schema())
		return err
	case opts.list:
		return a.listPipelines()
	case len(args) == 0:
		return fault.New(fault.Usage, "no pipeline was given").WithHint("name a YAML file, or one of: %s", strings.Join(pipeline.Names(a.dirs), ", "))
	}
	file, err := pipeline.Load(args[0], a.dirs)
	if err != nil {
		return err
	}
	if opts.print {
		return a.printText(file.Text)
	}
	given := job.Spec{Work: job.Work{Loop: &job.Loop{}, Burst: &job.Burst{}}}
	opts.apply(&given)
	if err := file.Permit(given); err != nil {
		return err
	}
	input, err := a.joinWords(ctx, args[1:])
	if err != nil {
		return err
	}
	return a.startJob(ctx, file.Spec(input, opts.vars), &opts.jobFlags)
}

// printText writes a file's content as it is, but not so that it can act on a terminal.
func (a *app) printText(content string) error {
	if isTerminal(a.stdout) {
		content = text.Plain(content)
	}
	_, err := io.WriteString(a.stdout, content)
	return err
}

func (a *app) listPipelines() error {
	type entry struct {
		Name        string `json:"name"`
		Description string `json:"description"`
	}
	list := struct {
		Status    string  `json:"status"`
		Pipelines []entry `json:"pipelines"`
	}{Status: job.StatusOK}
	var rows [][]string
	for _, name := range pipeline.Names(a.dirs) {
		var about string
		if file, err := pipeline.Load(name, a.dirs); err != nil {
			about = fmt.Sprint("invalid: ", err)
		} else {
			about = file.Description()
		}
		list.Pipelines, rows = append(list.Pipelines, entry{name, text.Line(about, 200)}), append(rows, []string{name, about})
	}
	return a.printResult(list, func(w io.Writer) { chart.Table(w, "ll", rows) })
}
