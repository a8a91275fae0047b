package pisetup

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"

	"pcop/internal/bridge"
	"pcop/internal/claude"
	"pcop/internal/fault"
	"pcop/internal/shell"
	"pcop/internal/text"
)

const piPackage = "@earendil-works/pi-coding-agent"

// addPi installs Pi as its own instructions do, unless it is there.
func (s *setup) addPi(ctx context.Context) error {
	if _, err := bridge.FindPi(); err == nil {
		return nil
	}
	prefix, err := npm(ctx, "prefix", "--global")
	if err != nil {
		return err
	}
	if dir := packageDir(prefix); packageDigest(prefix) == "" && s.change(claude.Create, dir) {
		s.Notify("installing Pi " + bridge.PiVersion + " with npm")
		// On a Node that is too old for Pi, npm would only warn.
		if _, err := npm(ctx, "install", "--global", "--ignore-scripts", "--engine-strict", piPackage+"@"+bridge.PiVersion); err != nil {
			return err
		}
		s.receipt.Prefix, s.receipt.Package = prefix, packageDigest(prefix)
		err = s.save()
	}
	if _, missing := bridge.FindPi(); missing != nil && packageDigest(prefix) != "" {
		s.note("Pi is in %s: put that folder first on your PATH.", filepath.Join(prefix, "bin"))
	}
	return err
}

func (s *setup) removePi(ctx context.Context) (err error) {
	if prefix := s.receipt.Prefix; s.mayRemove(packageDir(prefix), packageDigest(prefix), s.receipt.Package) {
		_, err = npm(ctx, "uninstall", "--global", "--ignore-scripts", "--prefix", prefix, piPackage)
	}
	return err
}

func packageDir(prefix string) string { return filepath.Join(prefix, "lib", "node_modules", piPackage) }

// packageDigest changes when Pi is upgraded.
func packageDigest(prefix string) string {
	return digestAt(filepath.Join(packageDir(prefix), "package.json"))
}

// npm returns what a command of npm's prints.
func npm(ctx context.Context, args ...string) (string, error) {
	const needs = "Pi needs Node.js 22.19 or later"
	if _, err := exec.LookPath("npm"); err != nil {
		return "", fault.New(fault.Usage, "Pi is installed and removed with npm, which is not on the PATH").WithHint("%s, which comes with npm", needs)
	}
	runner := shell.New(shell.Options{})
	defer runner.Close()
	result, err := runner.Run(ctx, shell.Command{Argv: append([]string{"npm", "--loglevel=error"}, args...), SplitStderr: true})
	switch {
	case err != nil:
		return "", err
	case result.Canceled:
		return "", context.Cause(ctx)
	case result.ExitCode != 0:
		return "", fault.New(fault.System, "npm %s failed:\n%s", args[0], text.Head(result.Report(), 1000)).
			WithHint("%s, and a prefix that you can write to, as after `npm config set prefix ~/.local`", needs)
	}
	return strings.TrimSpace(result.Output.Text), nil
}
