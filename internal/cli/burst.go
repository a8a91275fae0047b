package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"pcop/internal/fault"
	"pcop/internal/job"
)

// fileListBytes is room for the most files that a burst takes.
const fileListBytes = 200 * job.MaxItems

type burstOptions struct {
	jobFlags
	job.Burst
	op, filesFrom string
}

func (a *app) burstCommand() *cobra.Command {
	var opts burstOptions
	cmd := &cobra.Command{
		Use:   "burst --files GLOB --op TEXT [FILE...]",
		Short: "Do a task for each of many files, several at once",
		Long: `Do a task for each file. A task may write only its file, or else --out, and --focus.
{file}, {dir} and {stem} expand in --op, --out, --focus and --check.

A --check with a placeholder runs for each file; one that keeps failing is rolled
back, and the attempt kept as a patch. A --check without one runs on the finished
tree, and a failure goes to the model for repair.`,
		Example: `  pcop burst --files 'src/**/*.ts' --op 'Replace moment with date-fns' --check 'tsc --noEmit'
  pcop burst --files '**/*.go' --op 'Write tests for {file}' \
    --out '{dir}/{stem}_test.go' --check 'go test {dir}'
  git diff --name-only --diff-filter=d main |
    pcop burst --files-from - --read-only --op 'List bugs' --summary bugs.md
  pcop burst --files '**/*.py' --op 'Add type hints' -c 50 --dry-run`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.burst(cmd.Context(), &opts, args) },
	}
	f := cmd.Flags()
	f.StringArrayVar(&opts.Globs, "files", nil, "work on what matches `GLOB`, apart from ignored and binary files; repeatable")
	f.StringVar(&opts.op, "op", "", "the `TEXT` of the task for each file")
	f.StringVar(&opts.Out, "out", "", "the `PATH` that a task writes, in place of its file")
	f.StringArrayVar(&opts.Exclude, "exclude", nil, "leave out what matches `GLOB`; repeatable")
	f.StringVar(&opts.filesFrom, "files-from", "", "read names from `FILE`, or - for stdin, ended by line feeds or NULs")
	concurrencyFlag(&opts.jobFlags, f)
	specFlag(&opts.jobFlags, f, "shard", "", "do only part `I/N` of the files, which is the same on every machine",
		job.ParseShard, func(s *job.Spec, v job.Shard) { s.Work.Burst.Shard = v })
	f.StringVar(&opts.Summary, "summary", "", "write every file's status and response to this Markdown `FILE`")
	return a.withJobFlags(cmd, &opts.jobFlags)
}

func concurrencyFlag(flags *jobFlags, f *pflag.FlagSet) {
	specFlag(flags, f, "concurrency", "c", fmt.Sprintf("work on `N` files at once (default %d)", job.DefaultConcurrency),
		job.AtLeast(1), func(s *job.Spec, v int) { s.Work.Burst.Concurrency = v })
}

func (a *app) burst(ctx context.Context, opts *burstOptions, args []string) error {
	if strings.TrimSpace(opts.op) == "" {
		return fault.New(fault.Usage, "--op is missing").WithHint("say what to do with each file, as in --op 'Add doc comments'")
	}
	opts.Files = args
	if opts.filesFrom != "" {
		listed, err := a.readNames(ctx, opts.filesFrom)
		if err != nil {
			return err
		}
		if opts.Files = append(opts.Files, listed...); len(opts.Files)+len(opts.Globs) == 0 {
			return fault.New(fault.Usage, "--files-from %s lists no file", opts.filesFrom).WithHint("give one name on each line")
		}
	}
	return a.startJob(ctx, job.Spec{Kind: job.KindBurst, Work: job.Work{Prompt: opts.op, Burst: &opts.Burst}}, &opts.jobFlags)
}

// readNames reads a list of files from a file or from stdin.
func (a *app) readNames(ctx context.Context, from string) (_ []string, err error) {
	in, source := a.stdin, "standard input"
	if from != "-" {
		if in, err = os.Open(from); err != nil {
			return nil, fault.New(fault.Usage, "--files-from: %w", err).WithHint("name a file with one path on each line, or - for stdin")
		}
		defer in.Close()
		source = from
	}
	list, err := readAll(ctx, in, source, fileListBytes)
	return job.ParseNames(list), err
}
