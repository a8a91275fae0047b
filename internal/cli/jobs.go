package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"pcop/internal/chart"
	"pcop/internal/display"
	"pcop/internal/fault"
	"pcop/internal/job"
	"pcop/internal/paths"
	"pcop/internal/text"
)

const (
	listedJobs = 15 // which keeps the result under 8,000 characters
	pruneAge   = "7d"
)

// A jobQuery holds the flags of a command about a job that exists.
type jobQuery struct {
	cwd  string
	full bool
}

func (a *app) withJobQuery(cmd *cobra.Command, q *jobQuery) *cobra.Command {
	cmd.Flags().StringVarP(&q.cwd, "cwd", "d", "", "the project's `DIR`")
	cmd.Flags().BoolVar(&q.full, "full", false, fullUsage)
	return a.withResult(cmd)
}

// findJob returns the job that args names, or else the newest of the project.
func (a *app) findJob(args []string, cwd string) (*job.Record, error) {
	return job.In(a.dirs).Find(strings.Join(args, ""), paths.Real(a.dirs.Abs("", cwd)))
}

func (a *app) jobsCommand() *cobra.Command {
	var query jobQuery
	var all bool
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "List jobs; show, diff, wait for, cancel or prune one",
		Long: `List the project's jobs, newest first. A command that takes a JOB takes its id or
either end of it, and by default the project's newest job.`,
		Example: `  pcop jobs
  pcop jobs wait --timeout 5m
  pcop jobs diff k3xq > change.patch`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.listJobs(query, all) },
	}
	cmd.Flags().BoolVar(&all, "all", false, "list the jobs of every project")
	cmd.AddCommand(a.jobsShowCommand(), a.jobsDiffCommand(), a.jobsWaitCommand(), a.jobsCancelCommand(), a.jobsPruneCommand())
	return a.withJobQuery(cmd, &query)
}

type jobRow struct {
	Job     string    `json:"job"`
	Kind    string    `json:"kind"`
	State   string    `json:"state"`
	Started time.Time `json:"started"`
	CostUSD float64   `json:"cost_usd"`
	Title   string    `json:"title"`
	Dir     string    `json:"dir,omitempty"`
}

type jobList struct {
	Status  string   `json:"status"`
	Jobs    []jobRow `json:"jobs"`
	Omitted int      `json:"omitted,omitempty"`
}

func (a *app) listJobs(query jobQuery, all bool) error {
	dir := ""
	if !all {
		dir = paths.Real(a.dirs.Abs("", query.cwd))
	}
	records, err := job.In(a.dirs).List(dir)
	if err != nil {
		return err
	}
	list := jobList{Status: job.StatusOK, Jobs: []jobRow{}}
	if !query.full && len(records) > listedJobs {
		records, list.Omitted = records[:listedJobs], len(records)-listedJobs
	}
	for _, r := range records {
		row := jobRow{Job: r.ID, Kind: r.Spec.Kind, State: "unreadable", Started: r.Started.Truncate(time.Second), Title: r.Title()}
		if result, err := r.Result(); err == nil {
			row.State, row.CostUSD = display.State(result), result.CostUSD
		}
		if all {
			row.Dir = text.Tail(a.dirs.Short(r.Spec.Dir), 120)
		}
		list.Jobs = append(list.Jobs, row)
	}
	return a.printResult(list, func(w io.Writer) { list.describe(w, a.width()) })
}

func (l jobList) describe(w io.Writer, width int) {
	const otherColumns = 62
	if len(l.Jobs) == 0 {
		fmt.Fprintln(w, "No job has run here; --all lists those of every project.")
		return
	}
	rows := [][]string{{"job", "kind", "state", "age", "cost", ""}}
	for _, j := range l.Jobs {
		about := text.Line(strings.TrimPrefix(j.Dir+": "+j.Title, ": "), max(width-otherColumns, 18))
		rows = append(rows, []string{j.Job, j.Kind, j.State, display.Roughly(time.Since(j.Started)), text.Dollars(j.CostUSD), about})
	}
	chart.Table(w, "lllrrl", rows)
	if l.Omitted > 0 {
		fmt.Fprintf(w, "and %d older; --full lists them\n", l.Omitted)
	}
}

// aboutJob returns a subcommand that acts on one job.
func (a *app) aboutJob(cmd *cobra.Command, q *jobQuery, act func(context.Context, *job.Record) error) *cobra.Command {
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		record, err := a.findJob(args, q.cwd)
		if err != nil {
			return err
		}
		return act(cmd.Context(), record)
	}
	return cmd
}

func (a *app) jobsShowCommand() *cobra.Command {
	var query jobQuery
	cmd := &cobra.Command{Use: "show [JOB]", Short: "Print a job's result, or how far it has come", Example: "  pcop jobs show --full"}
	return a.aboutJob(a.withJobQuery(cmd, &query), &query, func(_ context.Context, record *job.Record) error {
		result, err := record.Result()
		if err != nil {
			return err
		}
		return a.printJob(result, query.full)
	})
}

func (a *app) jobsDiffCommand() *cobra.Command {
	var query jobQuery
	cmd := &cobra.Command{
		Use: "diff [JOB]", Short: "Print a job's changes as a patch that git apply takes", Example: "  pcop jobs diff > shard.patch",
	}
	cmd.Flags().StringVarP(&query.cwd, "cwd", "d", "", "the project's `DIR`")
	return a.aboutJob(cmd, &query, func(_ context.Context, record *job.Record) error {
		var patch strings.Builder
		omitted, err := record.Diff(&patch)
		if len(omitted) > 0 {
			a.notify(fmt.Sprintf("the patch lacks %s outside the project or too large to keep, such as %s", text.Count(len(omitted), "file"), omitted[0]))
		}
		if isTerminal(a.stdout) {
			writeLines(a.stdout, display.For(a.stdout).Diff(patch.String()))
			return err
		}
		_, writeErr := io.WriteString(a.stdout, patch.String())
		return cmp.Or(err, writeErr)
	})
}

func (a *app) jobsWaitCommand() *cobra.Command {
	var query jobQuery
	var timeout time.Duration
	cmd := &cobra.Command{
		Use: "wait [JOB]", Short: "Wait for a job, print its result and exit as it did", Example: "  pcop jobs wait --timeout 9m",
	}
	cmd.Flags().FuncP("timeout", "t", "give up after this `TIME` with exit code 3; the job goes on", func(s string) (err error) {
		timeout, err = job.ParseDuration(s)
		return err
	})
	return a.aboutJob(a.withJobQuery(cmd, &query), &query, func(ctx context.Context, record *job.Record) error {
		progress := a.newJobDisplay()
		result, err := record.Wait(ctx, timeout, func(now job.Snapshot) { progress.Show(job.Event{Kind: job.EventActivity}, now) })
		progress.Close()
		if err != nil {
			return err
		}
		return a.endWith(result, query.full)
	})
}

func (a *app) jobsCancelCommand() *cobra.Command {
	var query jobQuery
	cmd := &cobra.Command{Use: "cancel [JOB]", Short: "Stop a running job; it can be resumed", Example: "  pcop jobs cancel"}
	return a.aboutJob(a.withJobQuery(cmd, &query), &query, func(ctx context.Context, record *job.Record) error {
		result, err := record.Cancel(ctx)
		if err != nil {
			return err
		}
		return a.printJob(result, query.full)
	})
}

func (a *app) jobsPruneCommand() *cobra.Command {
	var age string
	cmd := &cobra.Command{
		Use:   "prune [JOB...]",
		Short: "Delete old jobs, which can then be neither resumed nor undone",
		Long: `Delete the named jobs, or else every project's jobs that began before --older-than.
Running jobs stay, and so does what they cost in the ledger.`,
		Example: "  pcop jobs prune\n  pcop jobs prune --older-than 12h",
		RunE:    func(_ *cobra.Command, ids []string) error { return a.pruneJobs(ids, age) },
	}
	cmd.Flags().StringVar(&age, "older-than", pruneAge, "an `AGE` such as 12h or 30d")
	return a.withResult(cmd)
}

func (a *app) pruneJobs(ids []string, olderThan string) error {
	age, err := job.ParseDuration(olderThan)
	if err != nil {
		return fault.New(fault.Usage, "--older-than %q: %w", olderThan, err)
	}
	store := job.In(a.dirs)
	var records []*job.Record
	if len(ids) == 0 {
		records, err = store.List("")
		records = slices.DeleteFunc(records, func(r *job.Record) bool { return time.Since(r.Started) < age || r.Running() })
	}
	for _, id := range ids {
		record, findErr := store.Find(id, "")
		records, err = append(records, record), errors.Join(err, findErr)
	}
	for _, record := range records {
		if err == nil {
			err = record.Remove()
		}
	}
	if err != nil {
		return err
	}
	return a.printResult(removal{job.StatusOK, len(records)}, func(w io.Writer) { fmt.Fprintf(w, "Deleted %s.\n", text.Count(len(records), "job")) })
}
