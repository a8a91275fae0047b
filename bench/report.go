package main

import (
	"fmt"
	"slices"
	"strings"
)

// A metric is something measured. Less is better.
type metric int

const (
	cpuMS metric = iota
	wallMS
	peakMB
	requests
	bytesSent
	own // what the scenario measures by itself
	metricCount
)

var metricNames = [metricCount]string{"CPU ms", "wall ms", "peak MB", "requests", "bytes sent"}

// A sample holds the metrics of one run.
type sample [metricCount]float64

// A target is a goal for one metric: so many times better than the peer, at most so much,
// or at most so much more than the second side.
type target struct {
	metric              metric
	times, atMost, adds float64
}

func (t target) verdict(ours, ratio float64) string {
	goal, met := fmt.Sprintf("at most %g", t.atMost), ours <= t.atMost
	if t.times > 0 {
		goal, met = fmt.Sprintf("%gx", t.times), ratio >= t.times
	}
	if t.adds > 0 {
		goal, met = fmt.Sprintf("adds under %g", t.adds), ours-ours*ratio < t.adds
	}
	if met {
		return goal + ": met"
	}
	return goal + ": MISSED"
}

func median(samples []sample, m metric) float64 {
	var values []float64
	for _, s := range samples {
		values = append(values, s[m])
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// report returns the scenario's table. Ratios are to the second side.
func (s *scenario) report(samples [][]sample) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n%12s", s.name, s.about, "")
	for _, side := range s.sides {
		fmt.Fprintf(&b, " %14s", side.name)
	}
	fmt.Fprintf(&b, " %8s  target\n", "ratio")
	for m := range metricCount {
		ours, ratio, shown := median(samples[0], m), 0.0, ""
		name := metricNames[m]
		if m == own {
			name = s.own
		}
		if name == "" || ours == 0 && m != own {
			continue
		}
		row, digits := fmt.Sprintf("  %-10s", name), 1
		if m == own {
			digits = 2
		}
		if m == requests || m == bytesSent {
			digits = 0
		}
		for _, side := range samples {
			row += fmt.Sprintf(" %14.*f", digits, median(side, m))
		}
		if len(samples) > 1 {
			ratio = median(samples[1], m) / ours
			shown = fmt.Sprintf("%.1fx", ratio)
		}
		row += fmt.Sprintf(" %8s", shown)
		for _, t := range s.targets {
			if t.metric == m {
				row += "  " + t.verdict(ours, ratio)
			}
		}
		b.WriteString(strings.TrimRight(row, " ") + "\n")
	}
	return b.String()
}
