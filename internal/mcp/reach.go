package mcp

import (
	"cmp"
	"slices"

	"pcop/internal/fault"
	"pcop/internal/job"
	"pcop/internal/paths"
	"pcop/internal/sandbox"
)

// confine refuses a call that would work outside what the user gave the server.
// A job's folder decides what its sandbox opens, so the caller may not choose any.
func (s *server) confine(c call) error {
	dir := paths.Real(s.Dirs.Abs(s.Dir, c.cwd))
	if c.onJob {
		record, err := job.In(s.Dirs).Find(c.job, dir)
		if err != nil {
			return err
		}
		dir = record.Spec.Dir
	}
	project := sandbox.ProjectOf(dir, s.Dirs)
	if !slices.ContainsFunc(s.Reach, func(folder string) bool { return paths.Within(folder, project) || sameRepository(folder, project) }) {
		return fault.New(fault.Usage, "%s is not in a project that this server was started for", dir).
			WithHint("only the user can choose one: start the client in its folder, or use `pcop serve --cwd DIR` or `--allow-write DIR`")
	}
	if !paths.Within(project, s.Dirs.Abs(dir, cmp.Or(c.summary, "."))) {
		return fault.New(fault.Usage, "summary: %s is outside the project", c.summary).WithHint("name a file in %s", dir)
	}
	return nil
}

// sameRepository reports whether two folders are work trees of one repository.
func sameRepository(a, b string) bool {
	_, ofA := paths.GitDirs(a)
	_, ofB := paths.GitDirs(b)
	return ofA == ofB
}
