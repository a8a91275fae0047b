package job

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"pcop/internal/fault"
	"pcop/internal/text"
	"pcop/internal/workspace"
)

// Undo gives the files that the job changed their old bytes and modes. The
// policy says what to do about those that someone has changed since. The error
// is for an undo that could not be tried.
func (r *Record) Undo(policy workspace.Policy) (*Result, error) {
	j := &Job{record: r}
	defer j.close()
	err := j.hold()
	if err == nil {
		j.tree, err = r.openTree(j.journal.commands)
	}
	if err != nil {
		return nil, unwritable(err)
	}
	result := &Result{Job: r.ID, Kind: "undo", Undo: &Undo{Restored: []string{}}}
	result.setStatus(unwritable(j.undo(policy, result)))
	return result, nil
}

func (j *Job) undo(policy workspace.Policy, result *Result) error {
	describe := func(conflicts []workspace.Conflict) string {
		var names []string
		for _, c := range conflicts {
			c.Path = j.record.name(c.Path)
			result.Conflicts, names = append(result.Conflicts, c), append(names, fmt.Sprintf("%s (%s)", c.Path, c.Why))
		}
		return listOf(names)
	}
	if policy == workspace.StopOnConflict {
		conflicts, err := j.tree.Conflicts(ownerOf(""))
		if err != nil {
			return err
		}
		if len(conflicts) > 0 {
			return fault.New(fault.Conflict, "nothing was undone, because of %s", describe(conflicts)).
				WithHint("--partial undoes the other files; --force undoes these too, and keeps what it overwrites as a patch")
		}
	}
	// From here on the journal's finished items no longer stand, even if this process dies.
	if err := j.journal.append(entry{Undone: true}); err != nil {
		return err
	}
	done, patch, err := j.revert("", "undo", policy)
	result.Restored, result.Patch = j.record.namesOf(done.Restored), patch
	if err == nil && len(done.Conflicts) > 0 {
		left := "left as they are: " + describe(done.Conflicts)
		if policy == workspace.SkipConflicts {
			result.Warnings = []string{left}
		} else {
			err = fault.New(fault.Conflict, "%s", left)
		}
	}
	return cmp.Or(err, j.record.markUndone(j.tree.Changes(ownerOf(""))))
}

// markUndone brings the stored result in line with the files.
func (r *Record) markUndone(left []workspace.Change) error {
	stored := &Result{Job: r.ID, Kind: r.Spec.Kind, Status: StatusOK}
	if err := ignoreMissing(r.readJSON(resultFile, stored)); err != nil {
		return err
	}
	stored.State, stored.Hint, stored.Verified, stored.FilesModified = StateUndone, "", false, r.names(left)
	return r.saveResult(stored)
}

// revert takes back the changes of an item, or of the whole job, and returns
// the patch that would redo them.
func (j *Job) revert(name, label string, policy workspace.Policy) (done workspace.Reverted, patch string, err error) {
	done, err = j.tree.Revert(ownerOf(name), policy)
	patch, patchErr := j.keepPatch(label, done.Undone)
	return done, patch, cmp.Or(err, patchErr)
}

// keepPatch stores changes, if a patch can carry any, under a name that no earlier one has.
func (j *Job) keepPatch(label string, changes []workspace.Change) (string, error) {
	var content bytes.Buffer
	if _, err := j.tree.Patch(&content, changes); err != nil || content.Len() == 0 {
		return "", err
	}
	if err := os.MkdirAll(j.record.path(patchesDir), 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(j.record.path(patchesDir), fileLabel(label)+"-*.patch")
	if err != nil {
		return "", err
	}
	_, err = content.WriteTo(file)
	return file.Name(), errors.Join(err, file.Close())
}

// reportStrays keeps what commands may have overwritten outside their scopes, which undo leaves alone.
func (j *Job) reportStrays() error {
	strays := j.tree.Strays()
	patch, err := j.keepPatch("others", strays)
	if patch != "" {
		names := slices.Compact(slices.Sorted(slices.Values(j.record.names(strays))))
		j.Warn("files outside the job's scope changed while a command ran: %s; if that was not you, `git apply -R %s` takes it back", listOf(names), patch)
	}
	return err
}

// listOf names the first few of a list, and counts the rest.
func listOf(names []string) string {
	const most = 10
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and " + text.Count(len(names)-most, "other")
	}
	return strings.Join(names, ", ")
}

// fileLabel returns a short, plain file name that recalls a step's or an item's name.
func fileLabel(name string) string {
	const most = 80
	label := strings.Map(func(c rune) rune {
		if c < 0x80 && (unicode.IsLetter(c) || unicode.IsDigit(c) || c == '.' || c == '-') {
			return c
		}
		return '_'
	}, name)
	return label[max(0, len(label)-most):]
}
