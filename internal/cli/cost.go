package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"pcop/internal/chart"
	"pcop/internal/fault"
	"pcop/internal/ledger"
	"pcop/internal/text"
)

// costGroups keeps the result under 8,000 characters.
const costGroups = 20

type costOptions struct {
	date, since, by string
	full            bool
}

type costResult struct {
	Status string `json:"status"`
	From   string `json:"from"`
	To     string `json:"to"`
	ledger.Total
	By        string         `json:"by"`
	Breakdown []ledger.Group `json:"breakdown"`
	Omitted   int            `json:"omitted,omitempty"`
}

func (a *app) costCommand() *cobra.Command {
	var opts costOptions
	cmd := &cobra.Command{
		Use:   "cost",
		Short: "Show what was spent, today by default",
		Example: `  pcop cost
  pcop cost --date yesterday --by job
  pcop cost --since 30d --by day`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.cost(opts) },
	}
	cmd.Flags().StringVar(&opts.date, "date", "", "one `DAY`: 2027-01-31, today, yesterday, or 3d for three days ago")
	cmd.Flags().StringVar(&opts.since, "since", "", "from this `DAY` until today")
	cmd.Flags().StringVar(&opts.by, "by", "model", "group by `KEY`: model, job, project or day")
	cmd.Flags().BoolVar(&opts.full, "full", false, fmt.Sprintf("list every group, not the %d dearest", costGroups))
	return a.withResult(cmd)
}

func (a *app) cost(opts costOptions) error {
	result := costResult{Status: "ok", By: opts.by, To: ledger.Day(time.Now())}
	key, ok := map[string]func(*ledger.Row) string{
		"model":   func(r *ledger.Row) string { return r.Model },
		"job":     func(r *ledger.Row) string { return cmp.Or(r.Job, "(no job)") },
		"project": func(r *ledger.Row) string { return r.Project },
		"day":     func(r *ledger.Row) string { return ledger.Day(r.Time) },
	}[opts.by]
	if !ok {
		return fault.New(fault.Usage, "--by %q is not a way to group", opts.by).WithHint("use model, job, project or day")
	}
	if opts.date != "" && opts.since != "" {
		return fault.New(fault.Usage, "--date and --since do not go together").WithHint("give one of them")
	}
	var err error
	if result.From, err = parseDay(cmp.Or(opts.date, opts.since, "today")); err != nil {
		return err
	}
	if opts.since == "" {
		result.To = result.From
	}

	book := ledger.In(a.dirs.State)
	if result.Total, result.Breakdown, err = book.Report(result.From, result.To, key); err != nil {
		return err
	}
	if !opts.full && len(result.Breakdown) > costGroups && (a.wantsJSON() || opts.by != "day") {
		result.Breakdown, result.Omitted = result.Breakdown[:costGroups], len(result.Breakdown)-costGroups
	}
	if opts.by == "day" {
		slices.SortFunc(result.Breakdown, byKey)
	}
	if a.wantsJSON() {
		return a.printJSON(result.rounded())
	}
	a.describeCost(a.stdout, result)
	if opts.by == "day" {
		return nil
	}
	return a.chartDays(book, result)
}

func byKey(a, b ledger.Group) int { return cmp.Compare(a.Key, b.Key) }

func parseDay(s string) (string, error) {
	ago, named := map[string]int{"today": 0, "yesterday": 1}[strings.ToLower(s)]
	if days, ok := strings.CutSuffix(s, "d"); ok {
		n, err := strconv.ParseUint(days, 10, 16)
		ago, named = int(n), err == nil
	}
	if named {
		return ledger.Day(time.Now().AddDate(0, 0, -ago)), nil
	}
	if _, err := time.Parse(time.DateOnly, s); err != nil {
		return "", fault.New(fault.Usage, "%q is not a day", s).WithHint("write it like 2027-01-31, yesterday or 7d")
	}
	return s, nil
}

// rounded drops the noise that adding floats leaves, and bounds the keys.
func (r costResult) rounded() costResult {
	round := func(t *ledger.Total) {
		t.CostUSD, t.EstimatedUSD = math.Round(t.CostUSD*1e8)/1e8, math.Round(t.EstimatedUSD*1e8)/1e8
	}
	round(&r.Total)
	r.Breakdown = append([]ledger.Group{}, r.Breakdown...)
	for i := range r.Breakdown {
		round(&r.Breakdown[i].Total)
		r.Breakdown[i].Key = text.Tail(r.Breakdown[i].Key, 160)
	}
	return r
}

func (a *app) describeCost(w io.Writer, r costResult) {
	period := "on " + r.From
	if r.From != r.To {
		period = "from " + r.From + " to " + r.To
	}
	fmt.Fprintf(w, "%s for %s %s\n", text.Dollars(r.CostUSD), text.Count(r.Requests, "request"), period)
	if r.Requests == 0 {
		return
	}
	rows := [][]string{{r.By, "requests", "input", "cached", "output", "cost"}}
	var values []float64
	for _, g := range r.Breakdown {
		rows = append(rows, []string{
			text.Tail(a.dirs.Short(g.Key), 40), strconv.Itoa(g.Requests),
			text.Tokens(g.Input + g.CacheWrite), text.Tokens(g.CacheRead), text.Tokens(g.Output), text.Dollars(g.CostUSD),
		})
		values = append(values, g.CostUSD)
	}
	align := "lrrrrr"
	if chart.Width(align, rows) > a.width() { // the tokens go first, and then the start of a long key
		const numbersWidth = 20
		align = "lrr"
		for i, row := range rows {
			rows[i] = []string{text.Tail(row[0], max(a.width()-numbersWidth, len(time.DateOnly))), row[1], row[5]}
		}
	}
	fmt.Fprintln(w)
	if r.By == "day" {
		chart.Bars(w, a.width(), align, rows, values)
	} else {
		chart.Table(w, align, rows)
	}
	if r.Omitted > 0 {
		fmt.Fprintf(w, "and %d more; --full lists them\n", r.Omitted)
	}
	if r.EstimatedUSD > 0 {
		fmt.Fprintf(w, "%s of this is estimated: no usage came back for those requests.\n", text.Dollars(r.EstimatedUSD))
	}
	if r.UnpricedTokens > 0 {
		fmt.Fprintf(w, "%s tokens have no known price and are not in the total; see `prices` in config.yaml.\n", text.Tokens(r.UnpricedTokens))
	}
}

// chartDays draws the period by day, or the week that it ends if that is longer.
func (a *app) chartDays(book ledger.Ledger, r costResult) error {
	last, err := time.ParseInLocation(time.DateOnly, r.To, time.Local)
	if err != nil {
		return err
	}
	_, days, err := book.Report(min(r.From, ledger.Day(last.AddDate(0, 0, -6))), r.To, func(r *ledger.Row) string { return ledger.Day(r.Time) })
	if err != nil || len(days) < 2 {
		return err
	}
	slices.SortFunc(days, byKey)
	var rows [][]string
	var values []float64
	for _, day := range days {
		rows, values = append(rows, []string{day.Key, text.Dollars(day.CostUSD)}), append(values, day.CostUSD)
	}
	fmt.Fprintln(a.stdout)
	chart.Bars(a.stdout, a.width(), "lr", rows, values)
	return nil
}
