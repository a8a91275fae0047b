package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"pcop/internal/chart"
	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/paths"
	"pcop/internal/session"
	"pcop/internal/session/export"
	"pcop/internal/text"
)

// openSession returns the session that the flags choose, and its project, which
// is not the working directory's if --session names one that began elsewhere.
func (a *app) openSession(ctx context.Context, opts *agentOptions, front frontEnd) (*harness.Project, *session.Session, error) {
	for dir := ""; ; {
		project, err := a.openProject(ctx, dir, opts, front)
		if err != nil {
			return nil, nil, err
		}
		s, err := a.chooseSession(project, opts, front)
		if err != nil {
			return nil, nil, errors.Join(err, project.Close())
		}
		if dir = s.Header().Cwd; dir == "" || paths.Real(a.dirs.Abs(project.Dir, dir)) == project.Dir {
			if opts.noSession {
				s = s.InMemory()
			}
			return project, s, nil
		}
		if err := project.Close(); err != nil {
			return nil, nil, err
		}
		if info, err := os.Stat(dir); err != nil || !info.IsDir() || !filepath.IsAbs(dir) {
			return nil, nil, fault.New(fault.Usage, "the session's folder, %s, is gone", dir).WithHint("`pcop --fork %s` copies it into this one", s.Path())
		}
		opts.anchor(a.dirs)
		opts.goOnWith(s.Path())
		front.warn("working in the session's folder, " + dir)
	}
}

// goOnWith replaces whichever flag chose a session.
func (o *agentOptions) goOnWith(path string) {
	o.session, o.sessionID, o.fork, o.latest, o.resume = path, "", "", false, false
}

func (a *app) store(project *harness.Project, opts *agentOptions) session.Store {
	if opts.sessionDir != "" {
		return project.Sessions(a.dirs.Abs("", opts.sessionDir))
	}
	return project.Sessions("")
}

func (a *app) chooseSession(project *harness.Project, opts *agentOptions, front frontEnd) (*session.Session, error) {
	store, header := a.store(project, opts), session.Header{Cwd: project.Dir, ID: opts.sessionID}
	var existing string
	switch {
	case opts.latest:
		if existing = store.Latest(project.Dir); existing == "" {
			project.Warn("this folder has no session to continue, so a new one starts")
		}
	case opts.resume:
		var chosen bool
		if sessions := store.List(project.Dir); len(sessions) == 0 {
			project.Warn("this folder has no session to resume, so a new one starts")
		} else if existing, chosen = front.pickSession(sessions); !chosen {
			return nil, errNoSession
		}
	case opts.sessionID != "":
		for _, f := range store.Files(project.Dir) {
			if f.ID == opts.sessionID {
				existing = cmp.Or(existing, f.Path)
			}
		}
	case isSessionPath(opts.session):
		return store.At(a.dirs.Abs("", opts.session), project.Dir)
	case opts.session != "":
		return a.findSession(store, project.Dir, opts.session)
	}
	switch {
	case opts.fork != "" && existing != "":
		return nil, fault.New(fault.Usage, "a session with the id %q exists already", opts.sessionID).WithHint("give the copy another id")
	case opts.fork != "":
		source, err := a.findSession(store, project.Dir, opts.fork)
		if err != nil {
			return nil, err
		}
		return store.Copy(source, header)
	case existing != "":
		return store.Open(existing)
	}
	return store.NewWith(header), nil
}

func isSessionPath(name string) bool {
	return strings.Contains(name, "/") || strings.HasSuffix(name, ".jsonl")
}

// findSession opens a session by its path or by the start of its id.
func (a *app) findSession(store session.Store, cwd, name string) (*session.Session, error) {
	if isSessionPath(name) {
		return store.Open(a.dirs.Abs("", name))
	}
	file, err := store.Find(cwd, name)
	if err != nil {
		return nil, err
	}
	return store.Open(file.Path)
}

// withStore calls use with the sessions of the working directory.
func (a *app) withStore(ctx context.Context, opts *agentOptions, use func(store session.Store, cwd string) error) error {
	project, err := a.openProject(ctx, "", opts, frontEnd{})
	if err != nil {
		return err
	}
	return errors.Join(use(a.store(project, opts), project.Dir), project.Close())
}

// listSessions stands in for the picker of --resume where there is no screen.
func (a *app) listSessions(ctx context.Context, opts *agentOptions) error {
	if len(opts.rest) > 0 || opts.mode == modeJSON || opts.mode == modeRPC {
		return fault.New(fault.Usage, "--resume needs a terminal to choose in").
			WithHint("use --continue or --session ID; `pcop -p --resume` lists the ids")
	}
	return a.withStore(ctx, opts, func(store session.Store, cwd string) error {
		rows := [][]string{{"SESSION", "CHANGED", "MESSAGES", "ABOUT"}}
		for _, s := range store.List(cwd) {
			about := text.Line(cmp.Or(s.Name, s.FirstMessage), 60)
			rows = append(rows, []string{s.ID, s.Modified.Format("2006-01-02 15:04"), strconv.Itoa(s.Messages), about})
		}
		if len(rows) == 1 {
			a.notify("this folder has no sessions")
		} else {
			chart.Table(a.stdout, "llrl", rows)
		}
		return nil
	})
}

func (a *app) exportSession(ctx context.Context, opts *agentOptions) error {
	args, err := opts.arguments(nil)
	if err != nil {
		return err
	}
	if len(args) > 1 {
		return fault.New(fault.Usage, "--export takes a session and at most one file to write").WithHint("as in: pcop --export session.jsonl page.html")
	}
	return a.withStore(ctx, opts, func(store session.Store, cwd string) error {
		s, err := a.findSession(store, cwd, opts.export)
		if err != nil {
			return err
		}
		name := append(args, export.Name(s))[0]
		if err := export.File(a.dirs.Abs("", name), s); err != nil {
			return err
		}
		_, err = fmt.Fprintln(a.stdout, "Exported to:", text.Plain(name))
		return err
	})
}
