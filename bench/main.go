// Command bench runs pcop beside its peers on a scripted model, and prints how
// they compare with the project's targets.
//
//	PCOP_PEERS=$(.ci/peers) go run ./bench [-n RUNS] [NAME...]
//
// A name selects the scenarios that start with it. The two sides take turns, so
// that both meet the same load, and each figure is the median of the runs.
// To add a scenario, call [register] from an init function in a file of its own.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"pcop/internal/testkit"
)

func main() {
	if len(os.Args) > 3 && os.Args[1] == meterFlag {
		os.Exit(meter(os.Args[2], os.Args[3:]))
	}
	runs := flag.Int("n", 7, "measured runs of each side, after one to warm up")
	flag.Parse()
	if err := bench(flag.Args(), *runs); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func bench(names []string, runs int) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if runs < 1 {
		return errors.New("-n must be at least 1")
	}
	if _, err := testkit.Peers(); err != nil {
		return err
	}
	// Measure the static binary that is released.
	if err := os.Setenv("CGO_ENABLED", "0"); err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores, median of %d runs\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runs)
	var failures []error
	for _, s := range chosen {
		samples, err := s.measure(runs)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
			continue
		}
		fmt.Print("\n", s.report(samples))
	}
	return errors.Join(failures...)
}

func choose(names []string) ([]scenario, error) {
	var chosen []scenario
	var known []string
	for _, s := range scenarios {
		known = append(known, s.name)
		if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(s.name, name) }) {
			chosen = append(chosen, s)
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(known, func(k string) bool { return strings.HasPrefix(k, name) }) {
			return nil, fmt.Errorf("no scenario starts with %q; there are: %s", name, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}
