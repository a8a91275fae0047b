package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// failuresShown is how many failed checks the repair task is shown at first.
const failuresShown = 5

// A finalCheck is commands that must pass on a burst's finished tree, and the
// scope in which their own changes count as the job's.
type finalCheck struct {
	commands      []string
	focus, writes []string

	failure *setback
	output  string
}

// checkTree makes sure that every check passes on the finished tree: those with
// no placeholder, and each item's own if files have changed since it passed.
// Failures go to one more task, which may repair any finished item's files.
func (b *burst) checkTree(ctx context.Context) error {
	whole, own, err := b.finalChecks()
	if err != nil {
		return err
	}
	failed, err := b.runFinal(ctx, whole, own)
	if err == nil && len(failed) > 0 && !b.work.ReadOnly {
		if err = b.repair(ctx, whole, failed); err != nil {
			return err
		}
		failed, err = b.runFinal(ctx, whole, own)
	}
	if err == nil && len(failed) > 0 {
		b.outcome.CheckOutput, err = failed[0].output, failed[0].failure.err
	}
	if err == nil {
		b.outcome.Checks = append(slices.Clip(whole.commands), commandsOf(own)...)
	}
	return err
}

// finalChecks returns the checks of the whole tree, and the distinct ones of the finished items.
func (b *burst) finalChecks() (whole *finalCheck, own []*finalCheck, err error) {
	whole = &finalCheck{}
	if b.work.ExpectFail || len(b.work.Checks) == 0 {
		return whole, nil, nil
	}
	commands := slices.DeleteFunc(slices.Clone(b.work.Checks), perItem)
	for i, command := range commands {
		if commands[i], err = b.work.Burst.Values.Shell(command); err != nil {
			return nil, nil, err
		}
	}
	seen := map[string]bool{}
	for _, item := range b.outcome.Items {
		if item.Status != Done {
			continue
		}
		work, writes, err := forItem(b.work, item.File)
		if err != nil {
			return nil, nil, err
		}
		whole.commands, whole.focus, whole.writes = commands, append(whole.focus, work.Focus...), append(whole.writes, writes...)
		check := &finalCheck{focus: work.Focus, writes: writes}
		for _, command := range work.Checks {
			if !seen[command] {
				seen[command], check.commands = true, append(check.commands, command)
			}
		}
		if check.commands != nil {
			own = append(own, check)
		}
	}
	slices.Sort(whole.focus)
	whole.focus = slices.Compact(whole.focus)
	return whole, own, nil
}

// runFinal runs what has not passed on the tree as it stands, and returns what fails.
func (b *burst) runFinal(ctx context.Context, whole *finalCheck, own []*finalCheck) ([]*finalCheck, error) {
	run := func(ctx context.Context, check *finalCheck) error {
		commands, err := b.job.unproven(check.commands)
		if check.failure = nil; err != nil || len(commands) == 0 {
			return err
		}
		t := b.finalTask(&Outcome{Name: b.repairName()}, check, commands)
		if check.failure, err = t.verify(ctx); check.failure != nil {
			check.output = t.outcome.CheckOutput
			b.job.progress.announce(EventSetback, t.label, check.failure.Error())
		}
		return err
	}
	if err := run(ctx, whole); err != nil {
		return nil, err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(b.work.Burst.concurrency())
	for _, check := range own {
		group.Go(func() error { return run(groupCtx, check) })
	}
	err := group.Wait()
	return slices.DeleteFunc(append([]*finalCheck{whole}, own...), func(check *finalCheck) bool { return check.failure == nil }), err
}

// repair has a model mend what failed, within the finished items' scopes. It rolls nothing back.
func (b *burst) repair(ctx context.Context, whole *finalCheck, failed []*finalCheck) error {
	var feedback []string
	for _, check := range failed[:min(len(failed), failuresShown)] {
		feedback = append(feedback, cmp.Or(check.failure.feedback, check.failure.Error()))
	}
	outcome := b.job.journal.outcome(b.repairName())
	t := b.finalTask(&outcome, whole, commandsOf(failed))
	t.label, t.opening = "repair", failed[0].failure
	t.work.Prompt = fmt.Sprintf(repairMessage, b.work.Burst.Values.Text(b.work.Prompt), strings.Join(feedback, "\n\n"))
	err := b.job.finish(ctx, &outcome, t.run(ctx))
	if err != nil {
		b.outcome.CheckOutput, b.outcome.StallFile = cmp.Or(outcome.CheckOutput, failed[0].output), outcome.StallFile
	}
	return err
}

func (b *burst) finalTask(outcome *Outcome, scope *finalCheck, commands []string) *task {
	work := b.work
	work.Burst, work.Loop, work.Expect, work.Checks, work.Focus = nil, nil, "", commands, scope.focus
	t := b.task(outcome, work, "final check")
	t.files = scope.writes
	return t
}

// repairName cannot be an item's name, in which a space is escaped.
func (b *burst) repairName() string { return b.outcome.Name + "/final check" }

// commandsOf returns the commands of checks, in order.
func commandsOf(checks []*finalCheck) (commands []string) {
	for _, check := range checks {
		commands = append(commands, check.commands...)
	}
	return commands
}
