package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"pcop/internal/focus"
	"pcop/internal/job/engine"
	"pcop/internal/llm"
	"pcop/internal/text"
	"pcop/internal/tools"
)

// What an estimate assumes, in tokens. An item takes two requests, and writes
// about half its file; a task of unknown size takes some ten.
const (
	promptTokens     = 700
	itemReplyTokens  = 300
	taskInputTokens  = 60_000
	taskOutputTokens = 4_000
	loopRounds       = 3
)

// A plan is what a job is about to do.
type plan struct {
	Plan
	models []modelName
	items  map[string][]string // of each burst, as they stood before the job
}

// A modelName is a model as it was named. Each engine may take that for another.
type modelName struct {
	engine Engine
	name   string
}

// A Plan lists a job's work, with a rough estimate of its cost.
type Plan struct {
	DryRun  bool          `json:"dry_run"`
	CostUSD float64       `json:"estimated_cost_usd"`
	Budget  float64       `json:"budget_usd"`
	Tasks   int           `json:"tasks"`
	Steps   []PlannedStep `json:"steps"`
	Files   []string      `json:"files,omitempty"`
}

// A PlannedStep is one step of a [Plan].
type PlannedStep struct {
	Name    string   `json:"name"`
	Model   string   `json:"model,omitempty"`
	Command string   `json:"command,omitempty"`
	Checks  []string `json:"checks,omitempty"`
	Files   int      `json:"files,omitempty"`
	CostUSD float64  `json:"estimated_cost_usd"`
}

func (p plan) String() string {
	what := text.Count(len(p.Steps), "step")
	if len(p.Steps) == 1 && p.Steps[0].Model != "" {
		what = p.Steps[0].Model
	}
	if len(p.Files) > 0 {
		what = text.Count(len(p.Files), "file") + ", " + what
	}
	return what + ", budget " + text.Dollars(p.Budget)
}

// DryRun returns the job's plan as a result. It sends no request, runs no command and leaves no record.
func (j *Job) DryRun(ctx context.Context) *Result {
	defer j.close()
	for _, m := range j.plan.models {
		if _, err := j.engines[m.engine].Choose(ctx, m.name); err != nil {
			j.Warn("%v", err)
		}
	}
	j.warnOfCost()
	j.plan.DryRun = true
	result := &Result{Kind: j.record.Spec.Kind, Plan: &j.plan.Plan, Sandbox: j.project.Shell.Sandbox().Status(), Warnings: j.project.Warnings()}
	result.setStatus(nil)
	return result
}

func (j *Job) makePlan(ctx context.Context) error {
	j.plan = plan{Plan: Plan{Budget: j.progress.snapshot().BudgetUSD}, items: map[string][]string{}}
	for _, step := range j.program.Steps() {
		if err := j.planStep(ctx, step); err != nil && step.Where != "" {
			return fmt.Errorf("%s: %w", step.Where, err)
		} else if err != nil {
			return err
		}
	}
	j.plan.CostUSD = roundCost(j.plan.CostUSD)
	return nil
}

// planStep finds all that can be found wrong with a step before it runs, and adds it to the plan.
func (j *Job) planStep(ctx context.Context, step Step) error {
	work := step.Work
	if err := work.Validate(); err != nil {
		return err
	}
	if _, err := focus.Compile(j.record.Spec.Dir, focus.Patterns{Globs: slices.Concat(work.Focus, work.Protect)}); err != nil {
		return err
	}
	if work.Burst != nil && work.Burst.Summary != "" {
		if err := j.checkSummary(work.Burst.Summary); err != nil {
			return err
		}
	}
	for _, command := range append(slices.Clip(work.Checks), work.Command) {
		command, err := work.values("file").Shell(command)
		if err == nil && command != "" {
			err = j.allow(ctx, command)
		}
		if err != nil {
			return err
		}
	}
	planned := PlannedStep{Name: step.Name, Command: work.Command, Checks: work.Checks}
	if work.Command == "" {
		model, err := j.planModels(ctx, work)
		if err != nil {
			return err
		}
		usage, err := j.estimate(ctx, step, &planned)
		if err != nil {
			return err
		}
		if planned.Model = model.String(); model.Price != nil {
			// A long prompt's rates are for one request, and this is the sum of many.
			planned.CostUSD = roundCost((&llm.Price{Rates: model.Price.Rates}).Of(usage).Total)
		} else {
			j.Warn("%s has no known price, so its cost is not counted; give one under `prices` in config.yaml", model)
		}
	}
	j.plan.Steps, j.plan.CostUSD = append(j.plan.Steps, planned), j.plan.CostUSD+planned.CostUSD
	return nil
}

// planModels notes the models that work may use, and returns the first.
func (j *Job) planModels(ctx context.Context, work Work) (engine.Model, error) {
	model, err := j.model(ctx, work.Model, work)
	j.plan.models = append(j.plan.models, modelName{work.Engine, j.route(work.Model)})
	if err != nil || work.Escalate == "" {
		return model, err
	}
	j.plan.models = append(j.plan.models, modelName{work.Engine, work.Escalate})
	if _, err := j.model(ctx, work.Escalate, work); err != nil {
		return model, fmt.Errorf("--escalate: %w", err)
	}
	return model, nil
}

// estimate guesses what is left of a step to do.
func (j *Job) estimate(ctx context.Context, step Step, planned *PlannedStep) (usage llm.Usage, err error) {
	work, rounds := step.Work, 1
	if work.Loop != nil {
		rounds = loopRounds
	}
	if work.Burst == nil {
		if j.journal.outcome(step.Name).Status == Done {
			return usage, nil
		}
		j.plan.Tasks++
		return llm.Usage{Input: rounds * taskInputTokens, Output: rounds * taskOutputTokens}, nil
	}

	files, recorded := j.journal.itemsOf(step.Name)
	if !recorded {
		if files, err = j.listItems(ctx, work); err != nil && (!step.Later || !errors.Is(err, errNoMatch)) {
			return usage, err
		}
		if !step.Later {
			j.plan.items[step.Name] = files
		}
	}
	for _, file := range files {
		if _, _, err := forItem(work, file); err != nil {
			return usage, err
		}
		if j.journal.outcome(itemName(step.Name, file)).Status == Done {
			continue
		}
		content := 0
		if info, err := os.Stat(j.abs(file)); err == nil {
			content = llm.EstimateText(int(min(info.Size(), tools.MaxBytes)))
		}
		prompt, output := promptTokens+llm.EstimateText(len(work.Prompt))+content, itemReplyTokens+content/2
		usage.Input, usage.Output = usage.Input+rounds*(2*prompt+output), usage.Output+rounds*output
		j.plan.Files, j.plan.Tasks, planned.Files = append(j.plan.Files, file), j.plan.Tasks+1, planned.Files+1
	}
	return usage, nil
}

// itemsFor returns the files of a burst that is about to begin.
func (j *Job) itemsFor(ctx context.Context, step string, work Work) ([]string, error) {
	if files, planned := j.plan.items[step]; planned {
		return files, nil
	}
	return j.listItems(ctx, work)
}

// route returns the name of a model, or for "" of the one that the kind of job is routed to.
func (j *Job) route(name string) string {
	return cmp.Or(name, j.project.Route(j.record.Spec.Kind, cmp.Or(j.record.Spec.Fallback, "fast")))
}

// model returns the model that a name stands for in some work.
func (j *Job) model(ctx context.Context, name string, work Work) (engine.Model, error) {
	key := modelName{work.Engine, j.route(name)}
	j.mu.Lock()
	defer j.mu.Unlock()
	model, known := j.models[key]
	if !known {
		choice, err := j.engines[work.Engine].Resolve(ctx, key.name)
		if err != nil {
			return model, err
		}
		j.project.Warn(choice.Warning)
		model = engine.Model{Model: choice.Model, Thinking: choice.Thinking}
		j.models[key] = model
	}
	model.Thinking = cmp.Or(work.Tier, model.Thinking)
	return model, nil
}
