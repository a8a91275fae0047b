// Package job runs bounded work that is checked, budgeted, resumable and undoable.
//
// A [Spec] describes a job and [Run] runs it:
//
//	result, err := job.Run(ctx, job.Spec{
//		Kind: job.KindTillDone,
//		Work: job.Work{Prompt: "Make the tests pass", Checks: []string{"go test ./..."}},
//	}, job.Options{Dirs: paths.Default()})
//
// An error means that the job never began. From then on there is always a
// [Result], which says how it ended. [New] and [Reopen] are the first half of
// Run, for a dry run, a detached job or a resumed one. A [Store] finds jobs
// again, to show, wait for, cancel or undo them.
//
// A job is a [Program] of steps, each described by a [Work] and run by [Job.Do].
// The built-in kinds have one step. A task, a loop's rounds and a burst's items
// are all the same task underneath, so checks, escalation, protected paths and
// stalls behave alike in each.
package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"pcop/internal/fault"
	"pcop/internal/focus"
	"pcop/internal/harness"
	"pcop/internal/job/engine"
	"pcop/internal/paths"
	"pcop/internal/shell"
	"pcop/internal/text"
	"pcop/internal/trust"
	"pcop/internal/workspace"
)

// Options are what a job needs from the process that runs it.
type Options struct {
	Dirs paths.Dirs
	// Progress, if set, is told what happens, one event at a time. It must not block.
	Progress func(Event, Snapshot)
	// Programs builds the program of each further kind of job from its spec.
	Programs map[string]func(Spec) (Program, error)
}

// A Program orders the steps of one kind of job.
type Program interface {
	// Steps lists the work that is foreseen, which is validated and estimated before anything is spent.
	Steps() []Step
	// Run calls [Job.Do] for each step, and fills in the fields of the result that
	// belong to its kind. A resumed job calls it again from the start.
	Run(ctx context.Context, j *Job, result *Result) error
}

// A Step is named work.
type Step struct {
	Name string
	Work Work
	// Where says where the step was written, for an error in it.
	Where string
	// Later is set if a burst's files may be made by an earlier step, so that having none yet is no error.
	Later bool
}

// A Job is ready to run. Call one of Run, Detach and DryRun, once.
type Job struct {
	record   *Record
	opts     Options
	program  Program
	project  *harness.Project
	engines  map[Engine]engine.Engine
	progress *progress
	plan     plan

	hookFolders func() []string
	workerEnv   func() ([]string, error)

	// Set while the job is held.
	lock    *lock
	journal *jobJournal
	tree    *workspace.Tree

	mu     sync.Mutex
	models map[modelName]engine.Model
	passed map[string]int // each check's command, to the tree's revision when it last passed
}

// Run runs a new job to its end. The error is for a job that could not begin.
func Run(ctx context.Context, spec Spec, opts Options) (*Result, error) {
	j, err := New(ctx, spec, opts)
	if err != nil {
		return nil, err
	}
	return j.Run(ctx)
}

// New validates and plans a job. It spends nothing and leaves no record.
func New(ctx context.Context, spec Spec, opts Options) (*Job, error) {
	spec.anchor(opts.Dirs)
	record, err := In(opts.Dirs).newRecord(spec)
	if err != nil {
		return nil, err
	}
	j := &Job{record: record, opts: opts, journal: new(jobJournal)}
	return j, j.prepare(ctx)
}

// Reopen takes a job that has stopped, to go on with it. If amend is not nil it
// may change the spec first, to raise a limit or pick another model.
func Reopen(ctx context.Context, record *Record, amend func(*Spec), opts Options) (*Job, error) {
	j := &Job{record: record, opts: opts}
	err := j.hold()
	if err == nil && j.journal.undone {
		err = fault.New(fault.Usage, "job %s was undone, so there is nothing to go on from", record.ID).WithHint("start it again as a new job")
	}
	if err == nil && amend != nil {
		amend(&record.Spec)
		record.Spec.anchor(opts.Dirs)
	}
	if err != nil {
		j.close()
		return nil, err
	}
	return j, j.prepare(ctx)
}

// prepare opens the project and plans the steps. After an error the job is closed.
func (j *Job) prepare(ctx context.Context) (err error) {
	defer func() {
		if err != nil {
			j.close()
		}
	}()
	j.models, j.passed = map[modelName]engine.Model{}, map[string]int{}
	j.hookFolders, j.workerEnv = sync.OnceValue(j.record.hookFolders), sync.OnceValues(j.record.workerEnv)
	j.progress = newProgress(j.record, j.opts.Progress)
	spec := j.record.Spec
	if err := spec.validate(); err != nil {
		return err
	}
	if j.program, err = j.opts.program(spec); err != nil {
		return err
	}
	user, err := harness.LoadUser(j.opts.Dirs)
	if err != nil {
		return err
	}
	family := j.record.family(cmp.Or(spec.BudgetUSD, user.Config.Budget.Job))
	j.progress.now.BudgetUSD = family.BudgetUSD
	options := harness.ProjectOptions{
		Dir: spec.Dir, Sandbox: spec.Sandbox, AllowWrite: spec.AllowWrite, Env: j.record.huskyEnv(),
		Extensions: spec.extensionsFor(j.program.Steps()),
		Warn:       func(warning string) { j.progress.announce(EventWarning, "", warning) },
	}
	family.join(user, &options)
	if spec.Approve {
		options.Trust.Flag = trust.Trusted
	}
	if j.project, err = harness.Open(ctx, user, options); err != nil {
		return err
	}
	j.engines = spec.engines(j.project)
	return j.makePlan(ctx)
}

func (o Options) program(spec Spec) (Program, error) {
	if build := o.Programs[spec.Kind]; build != nil {
		return build(spec)
	}
	switch spec.Kind {
	case KindRun, KindTillDone, KindBurst:
		return OneStep(spec.Kind, spec.Work), nil
	}
	return nil, fault.New(fault.Usage, "%q is not a kind of job that this pcop knows", spec.Kind)
}

// ID returns the job's id.
func (j *Job) ID() string { return j.record.ID }

// Warn adds a warning to the job's progress and result.
func (j *Job) Warn(format string, args ...any) { j.project.Warn(fmt.Sprintf(format, args...)) }

// Setback tells of a step's failure that the job goes on from.
func (j *Job) Setback(step, what string) { j.progress.announce(EventSetback, step, what) }

// Run runs the job until it is done or something stops it. The error is for a
// job that could not begin.
func (j *Job) Run(ctx context.Context) (*Result, error) {
	defer j.close()
	if err := j.begin(ctx); err != nil {
		return nil, err
	}
	began := time.Now()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if limit := j.record.Spec.MaxTime; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit,
			fault.New(fault.Timeout, "the job reached its --max-time of %s", limit))
		defer cancel()
	}
	endWatch := j.watch(stop)

	result := &Result{}
	err := j.openTree()
	if err == nil {
		j.progress.announce(EventStarted, "", j.plan.String())
		j.warnOfCost()
		if j.journal.runs > 1 && j.record.Parent == nil {
			spent := j.cost()
			j.progress.update(func(s *Snapshot) { s.CostUSD = spent })
		}
		var first sync.WaitGroup // beside the first request
		first.Go(j.firstScan)
		first.Go(func() { _ = j.record.flush() }) // a disk that fails this fails the first write too
		err = j.program.Run(ctx, j, result)
		first.Wait()
	}
	endWatch()
	j.conclude(result, err, time.Since(began))
	return result, nil
}

// begin makes sure that the models can be reached, and records the start.
func (j *Job) begin(ctx context.Context) error {
	for _, m := range j.plan.models {
		if _, err := j.engines[m.engine].Choose(ctx, m.name); err != nil {
			return err
		}
	}
	if j.lock == nil {
		if err := j.record.create(); err != nil {
			return unwritable(err)
		}
		if err := j.hold(); err != nil {
			return unwritable(err)
		}
	}
	return unwritable(j.record.save())
}

// hold takes the job's lock and reads its journal.
func (j *Job) hold() (err error) {
	if j.lock, err = j.record.take(); err != nil {
		return err
	}
	j.journal, err = openJournal(j.record)
	return err
}

// openTree ends what an earlier run left running, and starts to watch the files.
func (j *Job) openTree() (err error) {
	skip := []string{"/dev/stdout", "/dev/stderr"} // which may be redirected to files in the project
	for _, step := range j.program.Steps() {
		if step.Work.Burst != nil && step.Work.Burst.Summary != "" {
			skip = append(skip, j.abs(step.Work.Burst.Summary))
		}
	}
	if j.tree, err = j.record.openTree(j.journal.commands, skip...); err != nil {
		return unwritable(err)
	}
	err = j.journal.append(entry{Run: j.journal.runs + 1})
	if doubtful := j.tree.Doubtful(); len(doubtful) > 0 {
		return j.errForeign("after the job died, by you or by a command that outlived it", doubtful)
	}
	return err
}

func (r *Record) openTree(leftovers []shell.Process, skip ...string) (*workspace.Tree, error) {
	opts := workspace.Options{Root: r.Root, Store: r.path(changesDir), Skip: append(skip, r.store.state)}
	if shell.EndLeftovers(leftovers...) > 0 {
		opts.BusyUntil = time.Now()
	}
	return workspace.Open(opts)
}

// firstScan notes how the files stand. If that fails, so does the next look at them, which says why.
func (j *Job) firstScan() {
	steps := j.program.Steps()
	if j.tree.Scan() != nil || len(steps) != 1 { // of several steps, an earlier one may make the files
		return
	}
	for _, glob := range steps[0].Work.Protect {
		if protect, err := focus.Compile(j.record.Spec.Dir, focus.Patterns{Globs: []string{glob}}); err == nil && !j.tree.Holds(protect) {
			j.Warn("--protect %s matches no file in the project", glob)
		}
	}
}

func (j *Job) warnOfCost() {
	if left := j.progress.snapshot().BudgetUSD; j.plan.CostUSD > left && left > 0 {
		j.Warn("this job may cost about %s, and will stop at its budget of %s; --budget raises it",
			text.Dollars(j.plan.CostUSD), text.Dollars(left))
	}
}

// conclude stops what the job left running, and completes and stores the result.
func (j *Job) conclude(result *Result, err error, took time.Duration) {
	err = cmp.Or(err, unwritable(j.project.Shell.Close()))
	if j.tree != nil {
		err = cmp.Or(err, unwritable(j.tree.Scan()), unwritable(j.reportStrays()))
		result.FilesModified = j.record.names(j.tree.Changes(ownerOf("")))
		result.OtherChanges = j.record.names(j.tree.Others())
	}
	result.Job, result.Kind = j.record.ID, j.record.Spec.Kind
	result.setCost(j.cost())
	result.LatencyMS, result.Verified = took.Milliseconds(), result.Verified && err == nil
	result.Sandbox, result.Warnings = j.project.Shell.Sandbox().Status(), j.project.Warnings()
	result.Log = j.record.path(resultFile)
	result.setError(j.project.Secrets.MaskError(err))
	if saveErr := j.record.saveResult(result); saveErr != nil {
		result.Log = ""
		result.Warnings = append(result.Warnings, "the result was not stored, though the work is in the journal: "+saveErr.Error())
	}
	j.progress.announce(EventEnded, "", result.Status)
}

func (j *Job) warnOfUnsaved() {
	if unsaved := j.tree.Unsaved(); len(unsaved) > 0 {
		j.Warn("undo cannot take back what a command does to %s too large or unreadable to save, such as %s",
			text.Count(len(unsaved), "file"), j.record.name(unsaved[0]))
	}
}

// cost returns what the job has spent, with its earlier runs and its delegates.
func (j *Job) cost() float64 {
	if j.record.Parent != nil { // the account is the whole family's
		return j.progress.snapshot().CostUSD
	}
	if _, err := j.project.Account.Refresh(); err != nil {
		j.Warn("the cost may be too low: %v", err)
	}
	return j.project.Account.Spent().CostUSD
}

func (j *Job) close() {
	var errs []error
	if j.project != nil {
		errs = append(errs, j.project.Close())
	}
	if j.tree != nil {
		errs = append(errs, j.tree.Close())
	}
	if j.journal != nil {
		errs = append(errs, j.journal.close())
	}
	j.lock.release()
	if err := errors.Join(errs...); err != nil && j.progress != nil {
		j.progress.announce(EventWarning, "", err.Error())
	}
}

// abs returns the path of a name in the working directory.
func (j *Job) abs(name string) string { return j.opts.Dirs.Abs(j.record.Spec.Dir, name) }

// ownerOf returns the name under which a step's or an item's changes are kept. "" stands for the whole job.
func ownerOf(name string) string { return strings.TrimSuffix("job/"+name, "/") }

const freeSpace = "free some space"

// unwritable explains a failure to record something.
func unwritable(err error) error {
	if !isFull(err) || fault.HintOf(err) == freeSpace {
		return err
	}
	return fault.New(fault.System, "the disk is full, so the job stopped before anything was lost: %w", err).WithHint(freeSpace)
}

func isFull(err error) bool {
	return slices.ContainsFunc(fullDisk, func(errno syscall.Errno) bool { return errors.Is(err, errno) })
}
