package ledger

import (
	"cmp"
	"context"
	"math"
	"strings"

	"pcop/internal/llm"
)

const (
	// A reservation counts two bytes a token, where code and prose take about
	// four, and some more for what a provider wraps around the messages.
	worstCaseFactor   = 2
	worstCaseOverhead = 500
	// leastOutput is the smallest reply that is worth the last of a budget.
	leastOutput = 2048
)

// A Meter is an [llm.Client] that charges each request of Next to Account.
type Meter struct {
	Next    llm.Client
	Account *Account
	// Price returns the price of a reply that names the model answered, or nil if it is unknown.
	Price func(asked *llm.Model, answered string) *llm.Price
	// Warn is told when a finished request could not be recorded. The reply is paid for, so it is kept.
	Warn func(error)
}

// Stream implements [llm.Client].
func (m *Meter) Stream(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Message, error) {
	need := WorstCase(req.Model, req.Estimate(), req.MaxTokens)
	hold, err := m.Account.Reserve(ctx, need)
	if err != nil {
		return llm.NewReply(req).Fail(ctx, err)
	}
	if hold.limit != nil {
		lowered := *req
		lowered.MaxTokens = hold.Output
		req = &lowered
	}

	sent, answered := ctx.Err() == nil, false
	reply, err := m.Next.Stream(ctx, req, func(d llm.Delta) { answered = true; emit(d) })
	var charge Charge
	// A provider bills what it has begun, and may have begun what we abandoned.
	if answered || err == nil || reply.Usage.TotalTokens > 0 || sent && ctx.Err() != nil {
		charge = m.charge(req, reply)
	}
	if err := m.Account.Settle(hold, charge); err != nil {
		m.Warn(err)
	}
	if err == nil && hold.limit != nil && reply.StopReason == llm.StopLength {
		return reply.Fail(ctx, hold.limit)
	}
	return reply, err
}

// charge completes the reply's usage and cost, and returns them.
func (m *Meter) charge(req *llm.Request, reply *llm.Message) Charge {
	u := &reply.Usage
	reported := *u
	if u.Prompt() == 0 {
		u.Input = req.Estimate()
	}
	if u.Output == 0 || reply.Failed() && u.Output == 1 { // Anthropic's stream opens with an output of 1
		u.Output = max(u.Output, reply.Estimate())
	}
	u.TotalTokens = u.Prompt() + u.Output

	charge := Charge{Priced: u.Billed, Estimated: u.Input != reported.Input || u.Output != reported.Output}
	if price := m.Price(req.Model, cmp.Or(reply.ResponseModel, req.Model.ID)); price != nil && !u.Billed {
		u.Cost = price.Of(*u)
		if price != req.Model.Price {
			charge.Model, charge.Priced = req.Model.Provider+"/"+reply.ResponseModel, true
		}
	}
	charge.Tokens, charge.CostUSD = TokensOf(*u), u.Cost.Total
	return charge
}

// TokensOf returns the counts of u that the ledger keeps.
func TokensOf(u llm.Usage) Tokens {
	return Tokens{Input: u.Input, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite}
}

// WorstCase returns the most that a request to model can use, given its
// estimated input tokens and its output limit (zero for the model's own).
func WorstCase(model *llm.Model, input, maxTokens int) Need {
	need := Need{
		Model: model.String(), Unpriced: model.Price == nil,
		Billed:      model.Provider == "openrouter" || strings.Contains(strings.ToLower(model.BaseURL), "openrouter.ai"),
		InputTokens: input*worstCaseFactor + worstCaseOverhead, Output: cmp.Or(maxTokens, model.MaxTokens),
	}
	need.MinOutput = min(need.Output, leastOutput)
	if model.Price != nil {
		plain := model.Price.Of(llm.Usage{Input: need.InputTokens, Output: 1})
		cached := model.Price.Of(llm.Usage{CacheWrite: need.InputTokens})
		need.InputUSD, need.OutputRate = math.Max(plain.Input, cached.CacheWrite), plain.Output
	}
	return need
}
