package job

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"pcop/internal/guard"
	"pcop/internal/paths"
	"pcop/internal/sandbox"
	"pcop/internal/text"
)

// writeStallReport leaves a page in the project for whoever takes the task up, and returns its name.
func (t *task) writeStallReport(failure *setback) (string, error) {
	const room = 8000
	j, outcome := t.job, t.outcome
	var page strings.Builder
	section := func(title, body string) { fmt.Fprintf(&page, "\n## %s\n\n%s", title, body) }
	fmt.Fprintf(&page, "# Job %s stalled\n\n%s.\n\n- Rounds: %d\n- Model: %s\n- Cost: %s\n- Transcript: %s\n",
		j.ID(), inline(failure.Error()), outcome.Rounds, inline(outcome.Model), text.Dollars(outcome.CostUSD), inline(outcome.Transcript))
	section("Task", codeBlock(text.Head(t.work.Prompt, room)))
	section("What repeated", failure.repeated)
	if outcome.CheckOutput != "" {
		section("Check output", codeBlock(text.Tail(outcome.CheckOutput, room)))
	}
	section("Files changed", codeBlock(cmp.Or(strings.Join(j.record.names(j.tree.Changes(ownerOf(outcome.Name))), "\n"), "(none)")))
	section("How to resume", codeBlock(fmt.Sprintf(
		"pcop resume %[1]s            # as it was\npcop resume %[1]s -m smart   # on a stronger model\npcop undo %[1]s              # or take it all back", j.ID())))

	dir, err := paths.WorkspaceDir(j.record.Spec.Dir, "errors")
	if err != nil {
		return "", err
	}
	for now := time.Now(); ; now = now.Add(time.Millisecond) { // workers may stall in the same instant
		name := "stall-" + now.Format("20060102-150405.000") + ".md"
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, os.ErrExist) {
			continue
		} else if err != nil {
			return "", err
		}
		_, err = file.WriteString(j.project.Secrets.Mask(page.String()))
		return filepath.Join(paths.Workspace, "errors", name), cmp.Or(err, file.Close())
	}
}

// checkSummary refuses a name that the summary must not replace.
func (j *Job) checkSummary(name string) error {
	if info, err := os.Stat(j.abs(name)); err == nil && !info.Mode().IsRegular() {
		return usage("--summary "+name+" is a folder or a device", "name a Markdown file")
	}
	if j.project.Guard.File(guard.Write, j.abs(name), guard.Caller{}).Level != guard.Allow {
		return usage("--summary "+name+" is a file that the firewall guards", "name another")
	}
	// Only the user's own flag may lead out of the sandbox: not a pipeline's file, nor a link in the project.
	if j.record.Spec.Kind != KindBurst || paths.Within(j.project.Root, j.abs(name)) {
		if err := j.project.Shell.Sandbox().CheckWrite(sandbox.Limits{}, paths.Real(j.abs(name))); err != nil {
			return usage("--summary "+name+" is outside the sandbox", "name a file in the project, or open its folder with --allow-write")
		}
	}
	return nil
}

// writeSummary writes a burst's items to a Markdown file, failures first.
func (j *Job) writeSummary(work Work, items []*Item) error {
	if err := j.checkSummary(work.Burst.Summary); err != nil { // it may have become a link
		return err
	}
	var page strings.Builder
	counts := countItems(items)
	fmt.Fprintf(&page, "# Burst %s\n\n%s\n%d changed, %d unchanged, %d failed, %d pending.\n\n| File | Status | Cost |\n|---|---|---|\n",
		j.ID(), codeBlock(work.Burst.Values.Text(work.Prompt)), counts.Changed, counts.Unchanged, counts.Failed, counts.Pending)
	items = failuresFirst(items)
	for _, item := range items {
		fmt.Fprintf(&page, "| %s | %s | %s |\n", inline(item.File), item.itemStatus(), text.Dollars(item.CostUSD))
	}
	for _, item := range items {
		if body := strings.TrimSpace(item.Error + "\n\n" + item.CheckOutput + "\n\n" + item.Response); body != "" {
			fmt.Fprintf(&page, "\n## %s\n\n%s", inline(item.File), codeBlock(strings.ReplaceAll(body, "\n\n\n\n", "\n\n")))
		}
	}
	file := paths.Real(j.abs(work.Burst.Summary))
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return renameio.WriteFile(file, []byte(j.project.Secrets.Mask(page.String())), 0o666, renameio.WithTempDir(filepath.Dir(file)))
}

// inline returns s as Markdown that shows it as it is, on one line.
func inline(s string) string {
	var out strings.Builder
	for _, c := range text.Line(s, len(s)+1) {
		if strings.ContainsRune("\\`*_[]<>|&~$#!", c) {
			out.WriteByte('\\')
		}
		out.WriteRune(c)
	}
	return out.String()
}

// codeBlock returns s in a fence that nothing in it can close.
func codeBlock(s string) string {
	s = strings.TrimRight(text.Plain(s), "\n")
	longest, run := 2, 0
	for _, c := range []byte(s) {
		if run++; c != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "text\n" + s + "\n" + fence + "\n"
}
