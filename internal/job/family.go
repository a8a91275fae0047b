package job

import (
	"encoding/json"
	"os"
	"time"

	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/ledger"
)

const (
	// familyVariable tells a pcop that a job's command starts whom it works for.
	familyVariable = "PCOP_JOB"
	// maxDepth is how many levels of delegates may stand below a job.
	maxDepth = 2
)

// A Family is a job and the jobs that its commands start. They share one budget.
type Family struct {
	Job       string    `json:"job"` // the id of the first
	Began     time.Time `json:"began"`
	BudgetUSD float64   `json:"budget_usd"`
	Depth     int       `json:"depth"`
}

// inheritedFamily returns the family of the job that started this process, or nil.
func inheritedFamily() (*Family, error) {
	value := os.Getenv(familyVariable)
	if value == "" {
		return nil, nil
	}
	var parent Family
	if err := json.Unmarshal([]byte(value), &parent); err != nil || parent.Job == "" {
		return nil, fault.New(fault.Usage, "%s is not as a pcop job sets it", familyVariable).WithHint("unset it")
	}
	if parent.Depth >= maxDepth {
		return nil, fault.New(fault.Usage, "job %s is already %d delegates deep", parent.Job, parent.Depth).
			WithHint("do this work directly, without pcop")
	}
	return &parent, nil
}

// family returns the job's place in its family. A delegate cannot raise the budget.
func (r *Record) family(budgetUSD float64) Family {
	if r.Parent == nil {
		return Family{Job: r.ID, Began: r.Started, BudgetUSD: budgetUSD}
	}
	family := *r.Parent
	family.Depth++
	return family
}

// Delegate charges a project to the job whose command started this process, if
// one did. It is for work that is no job itself, such as "pcop -p".
func Delegate(user *harness.User, options *harness.ProjectOptions) error {
	parent, err := inheritedFamily()
	if parent != nil {
		parent.Depth++
		parent.join(user, options)
	}
	return err
}

// join charges a project to the family, and passes the family on to its commands.
func (f Family) join(user *harness.User, options *harness.ProjectOptions) {
	value, _ := json.Marshal(f) // the budget is known to be finite
	options.Env = append(options.Env, familyVariable+"="+string(value))
	options.Terms = ledger.Terms{Job: f.Job, Began: f.Began, JobUSD: f.BudgetUSD, DayUSD: user.Config.Budget.Day}
}
