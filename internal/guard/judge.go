package guard

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"pcop/internal/guard/argv"
	"pcop/internal/guard/walk"
	"pcop/internal/text"
)

// maxPart is the length in bytes of the offending part in a verdict.
const maxPart = 160

var doubts = [...]rule{
	walk.Unreadable: {
		id: "shell.unreadable", level: Confirm, why: "is not valid bash, so it cannot be checked",
		instead: "correct its syntax; look for an unclosed quote, bracket or heredoc",
	},
	walk.UnknownProgram: {
		id: "shell.unknown-program", level: Confirm, why: "runs whatever is in a variable that this command does not set",
		instead: "name the program, or set the variable in the same command, as in `tool=make; $tool test`",
	},
	walk.FetchedCode: {
		id: "shell.fetched-code", level: Confirm, why: "runs downloaded or decoded text that nobody has read",
		instead: "save it with `curl -fsSLo /tmp/install.sh URL`, read it, then `sh /tmp/install.sh`",
	},
	walk.ForkBomb: {
		id: "system.fork-bomb", level: Deny, why: "starts copies of itself until the machine stalls",
		instead: "start a fixed number, as in `for i in 1 2 3 4; do ./worker & done`",
	},
	walk.TooComplex: {
		id: "shell.too-complex", level: Deny, why: "nests or expands too far to be checked",
		instead: "split it into several commands",
	},
}

var tooLong = rule{
	id: "shell.too-long", level: Deny, why: "is over the limit of 1 MB for a command",
	instead: "put the data in a file with the write tool, and give the command its path",
}

var crashed = rule{
	id: "shell.unchecked", level: Deny, why: "could not be checked, through a fault in pcop", instead: "write it another way",
}

// A judge reaches the verdict on one command line or file access.
type judge struct {
	*Guard
	freezeGit bool
	dir       string // that the caller works in
	verdict   Verdict

	real map[string]string // folders, with their symbolic links resolved

	// What the earlier commands of the line did:
	branch  string            // checked out this branch
	links   map[string]string // made these symbolic links
	secrets map[string]string // put credentials in these files, by marker
	doomed  bool              // saved a plan that destroys a stack
}

// A candidate is a pattern whose program has matched.
type candidate struct {
	rule *rule
	rest string
}

// A call is a command under judgement.
type call struct {
	*walk.Command
	*judge
}

func (c *call) parse(valued string) argv.Args { return argv.Parse(c.Args, valued) }

func (g *Guard) newJudge(caller Caller) *judge {
	return &judge{
		Guard: g, freezeGit: caller.FreezeGit, dir: cmp.Or(caller.Dir, g.opts.Workspace),
		real: map[string]string{}, links: map[string]string{}, secrets: map[string]string{},
	}
}

func (j *judge) command(command string) (v Verdict) {
	defer func() { // many agents share the process, and one odd command must not end them all
		if recover() != nil {
			j.refuse(&crashed, command)
			v = j.verdict
		}
	}()
	if len(command) > MaxCommand {
		j.refuse(&tooLong, command)
		return j.verdict
	}
	places := j.places()
	walk.Walk(command, walk.Options{
		Dir: j.dir, Home: places.home, Root: places.repository, Getenv: j.opts.Getenv, IsDir: isDir, Skip: j.opts.User.Exempt,
	}, j)
	return j.verdict
}

func (j *judge) file(access Access, path string) Verdict {
	if access == List {
		return j.verdict
	}
	op := map[Access]operation{Read: show, Search: showTree, Write: write}[access]
	c := &call{Command: &walk.Command{Dir: j.dir, Source: cmp.Or(path, ".")}, judge: j}
	// The tools take "@path" and file URLs for the path itself.
	plain := strings.TrimPrefix(path, "@")
	if u, err := url.Parse(plain); err == nil && u.Scheme == "file" {
		plain = u.Path
	}
	c.judgeTouches([]touch{{op, path}, {op, c.expandHome(plain)}, {op, j.opts.Dirs.Abs(j.dir, plain)}})
	return j.verdict
}

// refuse records a verdict, unless one as strict stands already.
func (j *judge) refuse(r *rule, part string) {
	if r.level > j.verdict.Level {
		part = strings.Map(func(r rune) rune {
			if strings.ContainsRune(walk.Unresolved+walk.Some, r) {
				return '…'
			}
			return r
		}, j.opts.Mask(part))
		j.verdict = Verdict{Level: r.level, Rule: r.id, Part: text.Line(part, maxPart), Why: r.why, Instead: r.instead}
	}
}

// refuseCall is [judge.refuse] for a command, which may only be harmful where a failed cd leaves it.
func (c *call) refuseCall(r *rule) {
	if c.FailedCD != "" {
		stranded := *r
		stranded.why += fmt.Sprintf(" (if `%s` fails: there is no such folder)", text.Line(c.opts.Mask(c.FailedCD), maxPart))
		stranded.instead = "check the folder's name, and join the commands with &&, so that they stop if cd fails"
		r = &stranded
	}
	c.refuse(r, c.Source)
}

// Doubt implements [walk.Observer].
func (j *judge) Doubt(d walk.Doubt, source string) { j.refuse(&doubts[d], source) }

// Run implements [walk.Observer].
func (j *judge) Run(command *walk.Command) string {
	if j.verdict.Level == Deny {
		return ""
	}
	c := &call{command, j}
	for _, candidate := range j.candidatesFor(c.Name) {
		if candidate.rule.level > j.verdict.Level && candidate.rule.applies(c, candidate.rest) {
			c.refuseCall(candidate.rule)
		}
	}
	targets := c.judgeTouches(c.touches())
	c.noteBranch()
	c.noteLink()
	c.notePlan()
	return c.trackSecrets(targets)
}

func (g *Guard) candidatesFor(program string) (found []candidate) {
	if known, ok := g.candidates.Load(program); ok {
		return known.([]candidate)
	}
	for _, rules := range [][]rule{g.userRules, builtinRules()} {
		for i := range rules {
			for _, pattern := range rules[i].commands {
				if programs, rest, _ := strings.Cut(pattern, " "); matchesWord(programs, program) {
					found = append(found, candidate{&rules[i], rest})
				}
			}
		}
	}
	g.candidates.Store(strings.Clone(program), found) // a clone, or it would keep the whole command alive
	return found
}

func (c *call) judgeTouches(touches []touch) (targets []*target) {
	rules := builtinRules()
	for _, touch := range touches {
		for _, t := range c.resolve(touch) {
			if c.verdict.Level == Deny {
				return nil
			}
			t.loss = t.assessLoss()
			for i := range rules {
				if r := &rules[i]; r.touches != nil && r.level > c.verdict.Level && r.touches(t) {
					c.refuseCall(r)
				}
			}
			targets = append(targets, t)
		}
	}
	return targets
}
