package llm

// Usage counts the tokens of a request. The four kinds do not overlap.
type Usage struct {
	Input        int  `json:"input"`
	Output       int  `json:"output"`
	CacheRead    int  `json:"cacheRead"`
	CacheWrite   int  `json:"cacheWrite"`
	CacheWrite1h int  `json:"cacheWrite1h,omitempty"` // the part of CacheWrite that is kept for an hour
	Reasoning    int  `json:"reasoning,omitempty"`    // the part of Output spent on thinking
	TotalTokens  int  `json:"totalTokens"`
	Cost         Cost `json:"cost"`
	// Billed is set when Cost.Total is the provider's own figure.
	Billed bool `json:"-"`
}

// Cost is in US dollars.
type Cost struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite"`
	Total      float64 `json:"total"`
}

// Prompt returns the input tokens of every kind.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// Add adds v to u.
func (u *Usage) Add(v Usage) {
	u.Input += v.Input
	u.Output += v.Output
	u.CacheRead += v.CacheRead
	u.CacheWrite += v.CacheWrite
	u.CacheWrite1h += v.CacheWrite1h
	u.Reasoning += v.Reasoning
	u.TotalTokens += v.TotalTokens
	u.Cost.Input += v.Cost.Input
	u.Cost.Output += v.Cost.Output
	u.Cost.CacheRead += v.Cost.CacheRead
	u.Cost.CacheWrite += v.Cost.CacheWrite
	u.Cost.Total += v.Cost.Total
}

// Rates are US dollars per million tokens.
type Rates struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite"`
}

// A Price is a model's rates, and the rates that replace them for long prompts.
type Price struct {
	Rates
	Tiers []Tier `json:"tiers,omitempty"`
}

// A Tier holds the rates that apply to the whole of a request whose prompt is longer than Above.
type Tier struct {
	Rates
	Above int `json:"inputTokensAbove"`
}

// Of returns what u costs.
func (p *Price) Of(u Usage) Cost {
	rates, floor := p.Rates, -1
	for _, t := range p.Tiers {
		if u.Prompt() > t.Above && t.Above > floor {
			rates, floor = t.Rates, t.Above
		}
	}
	const million = 1e6
	c := Cost{
		Input:     rates.Input * float64(u.Input) / million,
		Output:    rates.Output * float64(u.Output) / million,
		CacheRead: rates.CacheRead * float64(u.CacheRead) / million,
		// A write kept for an hour costs twice the input rate.
		CacheWrite: (rates.CacheWrite*float64(u.CacheWrite-u.CacheWrite1h) + 2*rates.Input*float64(u.CacheWrite1h)) / million,
	}
	c.Total = c.Input + c.Output + c.CacheRead + c.CacheWrite
	return c
}

const (
	bytesPerToken = 4
	imageTokens   = 1200
)

// EstimateText guesses the tokens in n bytes of text.
func EstimateText(n int) int { return (n + bytesPerToken - 1) / bytesPerToken }

// Estimate guesses the tokens that m adds to a request.
func (m *Message) Estimate() int {
	size, images := 0, 0
	for _, b := range m.Content {
		size += len(b.Text) + len(b.Name) + len(b.Arguments)
		if b.Type == BlockImage {
			images++
		}
	}
	if m.Bash != nil {
		size += len(m.Bash.Command) + len(m.Bash.Output)
	}
	if m.Summary != nil {
		size += len(m.Summary.Text)
	}
	return EstimateText(size) + images*imageTokens
}

// Estimate guesses the request's input tokens.
func (r *Request) Estimate() int {
	size := len(r.System)
	for _, t := range r.Tools {
		size += len(t.Name) + len(t.Description) + len(t.Parameters)
	}
	tokens := EstimateText(size)
	for _, m := range r.Messages {
		tokens += m.Estimate()
	}
	return tokens
}
