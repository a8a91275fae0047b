package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"pcop/internal/fault"
	"pcop/internal/focus"
	"pcop/internal/text"
	"pcop/internal/workspace"
)

// pauseAfter is how many items may fail before any succeeds. More would only
// spend money on what is likely a mistake in the prompt or the check.
const pauseAfter = 5

// lookAhead is how far down the queue a free worker looks for an item that need not wait.
const lookAhead = 1000

// A burst is the state of one such step.
type burst struct {
	job     *Job
	work    Work
	outcome *Outcome
}

// An itemWork is the work on one file. It takes much more room than its item,
// so it is kept only from when the item is next in line until it ends.
type itemWork struct {
	Work
	writes []string
	scope  *focus.Matcher
}

func (j *Job) burst(ctx context.Context, outcome *Outcome, work Work) error {
	b := &burst{job: j, work: work, outcome: outcome}
	finished := outcome.Status == Done
	err := b.load(ctx)
	if err == nil && !finished {
		outcome.Checks, outcome.CheckOutput = nil, ""
		headMoved := j.tree.WatchHead()
		if err = b.runItems(ctx); err == nil {
			err = b.checkTree(ctx)
		}
		err = cmp.Or(err, b.failLost(ctx))
		if headMoved() { // the firewall cannot see into a script
			j.Warn("git's HEAD moved during the burst; if that was a worker, undo does not take it back: see `git reflog`")
		}
	}
	b.collect()
	if failed := countItems(outcome.Items).Failed; failed > 0 && !StopsJob(err) && fault.ReasonOf(err) != fault.ItemsFailed {
		if err != nil {
			j.Warn("on the finished tree: %v", err)
		}
		err = b.errFailed("%d of %s failed", failed, text.Count(len(b.outcome.Items), "file"))
	}
	if work.Burst.Summary != "" {
		if summaryErr := j.writeSummary(work, outcome.Items); summaryErr != nil {
			return cmp.Or(err, fmt.Errorf("writing --summary: %w", summaryErr))
		}
		outcome.SummaryFile = work.Burst.Summary
	}
	return err
}

// load fixes the list of files, and takes back what earlier runs left half done.
func (b *burst) load(ctx context.Context) error {
	j, step := b.job, b.outcome.Name
	files, recorded := j.journal.itemsOf(step)
	if !recorded {
		var err error
		if files, err = j.itemsFor(ctx, step, b.work); err != nil {
			return err
		}
		if err := j.journal.append(entry{Items: &itemList{step, files}}); err != nil {
			return err
		}
	}
	var counts Counts
	b.outcome.Items = make([]*Item, 0, len(files))
	for _, file := range files {
		if _, _, err := forItem(b.work, file); err != nil {
			return err
		}
		item := &Item{File: file, Outcome: j.journal.outcome(itemName(step, file))}
		if b.outcome.Items = append(b.outcome.Items, item); item.Status == Done {
			counts.add(item.Outcome)
			continue
		}
		counts.Pending++
		if err := b.rollBack(item); err != nil {
			return err
		}
	}
	j.progress.update(func(s *Snapshot) {
		s.Items.Changed, s.Items.Unchanged = s.Items.Changed+counts.Changed, s.Items.Unchanged+counts.Unchanged
		s.Items.Pending, s.Carried = s.Items.Pending+counts.Pending, s.Carried+counts.Ended()
	})
	return nil
}

// runItems keeps a pool of tasks at work. Once there is a reason to stop it
// starts no more, and lets those under way come to their own end.
func (b *burst) runItems(ctx context.Context) (stop error) {
	queue := slices.DeleteFunc(slices.Clone(b.outcome.Items), func(item *Item) bool { return item.Status == Done })
	succeeded, failed := len(b.outcome.Items)-len(queue), 0
	// What has never been tried goes before what has failed.
	slices.SortStableFunc(queue, func(a, b *Item) int { return cmp.Compare(b.Status, a.Status) })

	type ending struct {
		item *Item
		err  error
	}
	ended := make(chan ending)
	var running []*Item
	for {
		paused := succeeded == 0 && failed >= pauseAfter
		for stop == nil && !paused && ctx.Err() == nil && len(running) < b.work.Burst.concurrency() {
			next := slices.IndexFunc(queue[:min(len(queue), lookAhead)], func(item *Item) bool { return !b.mustWait(item, running) })
			if next < 0 {
				break
			}
			item := queue[next]
			copy(queue[1:], queue[:next])
			queue, running = queue[1:], append(running, item)
			go func() { ended <- ending{item, b.runItem(ctx, item)} }()
		}
		if len(running) == 0 {
			break
		}
		end := <-ended
		running = slices.DeleteFunc(running, func(item *Item) bool { return item == end.item })
		end.item.work = nil
		switch {
		case end.err == nil:
			succeeded++
		case StopsJob(end.err):
			stop = cmp.Or(stop, end.err)
		default:
			failed++
		}
	}
	switch {
	case stop != nil || len(queue) == 0:
		return stop
	case ctx.Err() != nil:
		return halt{context.Cause(ctx)}
	}
	return b.errFailed("the first %d files all failed, so the other %d were not started", failed, len(queue))
}

// mustWait reports whether an item could trample a running one, or fail its check on that one's half-made edit.
func (b *burst) mustWait(item *Item, running []*Item) bool {
	if item.work == nil {
		work, writes, _ := forItem(b.work, item.File) // load has tried it
		// A pattern that does not compile fails the item's task.
		scope, _ := focus.Compile(b.job.record.Spec.Dir, focus.Patterns{Globs: work.Focus, Files: writes})
		item.work = &itemWork{work, writes, scope}
	}
	return slices.ContainsFunc(running, func(other *Item) bool {
		sharesCheck := slices.ContainsFunc(item.work.Checks, func(check string) bool { return slices.Contains(other.work.Checks, check) })
		return sharesCheck || item.work.scope.Overlaps(other.work.scope)
	})
}

func (b *burst) runItem(ctx context.Context, item *Item) error {
	t := b.task(&item.Outcome, item.work.Work, item.File)
	t.files, t.attach, item.Rounds = item.work.writes, item.File, 0
	err := t.run(ctx)
	if err == nil {
		item.Patch = ""
	} else if rollBackErr := b.rollBack(item); rollBackErr != nil {
		err = rollBackErr
	}
	err = b.job.finish(ctx, &item.Outcome, err)
	if item.Status != Pending {
		b.job.progress.emit(Event{Kind: EventItemEnded, Name: item.File, Text: item.itemStatus(), Outcome: &item.Outcome}, func(s *Snapshot) {
			s.Items.Pending--
			s.Items.add(item.Outcome)
		})
	}
	return err
}

// failLost fails the finished items whose change is gone, as after a later worker's command has put old files back.
func (b *burst) failLost(ctx context.Context) error {
	j := b.job
	if err := j.tree.Scan(); err != nil {
		return err
	}
	for _, item := range b.outcome.Items {
		lost := j.tree.Lost(ownerOf(item.Name))
		if item.Status != Done || len(lost) == 0 {
			continue
		}
		var err error
		if item.Patch, err = j.keepPatch(item.File, lost); err != nil {
			return err
		}
		failure := fault.New(fault.Rejected, "its change to %s was taken back, by you or by another worker's command", listOf(j.record.names(lost)))
		if err := j.finish(ctx, &item.Outcome, cmp.Or[error](b.rollBack(item), failure)); StopsJob(err) {
			return err
		}
	}
	return nil
}

func (b *burst) task(outcome *Outcome, work Work, label string) *task {
	t := b.job.newTask(outcome, work)
	t.label, t.family = label, fmt.Sprintf("%s-%08x", b.job.ID(), hashOf(b.outcome.Name)>>32)
	return t
}

// rollBack takes back an item's changes, and keeps them as a patch.
func (b *burst) rollBack(item *Item) error {
	done, patch, err := b.job.revert(item.Name, item.File, workspace.SkipConflicts)
	item.Patch = cmp.Or(patch, item.Patch)
	for _, c := range done.Conflicts {
		b.job.Warn("%s was not rolled back (%s)", b.job.record.name(c.Path), c.Why)
	}
	return err
}

// collect sums the items up in the step's outcome.
func (b *burst) collect() {
	repair := b.job.journal.outcome(b.repairName())
	b.outcome.CostUSD, b.outcome.ToolCalls = repair.CostUSD, repair.ToolCalls
	for _, item := range b.outcome.Items {
		b.outcome.CostUSD, b.outcome.ToolCalls = b.outcome.CostUSD+item.CostUSD, b.outcome.ToolCalls+item.ToolCalls
		b.outcome.Model = cmp.Or(b.outcome.Model, item.EscalatedFrom, item.Model)
	}
}

// errFailed adds the first failure to the error for failed items.
func (b *burst) errFailed(format string, args ...any) error {
	first := b.outcome.Items[slices.IndexFunc(b.outcome.Items, func(item *Item) bool { return item.Status == Failed })]
	return fault.New(fault.ItemsFailed, "%s; the first was %s: %s", fmt.Sprintf(format, args...), first.File, first.Error).
		WithHint("%s", cmp.Or(first.Hint, "each was rolled back, and its attempt kept as a patch"))
}
