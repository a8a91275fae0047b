package harness

import (
	"context"
	"time"

	"pcop/internal/fault"
	"pcop/internal/ledger"
	"pcop/internal/llm"
	"pcop/internal/llm/anthropic"
	"pcop/internal/llm/chat"
	"pcop/internal/llm/gemini"
	"pcop/internal/llm/responses"
	"pcop/internal/llm/retry"
	"pcop/internal/llm/script"
)

// formats has a constructor for each wire format that pcop speaks.
func formats() map[llm.API]llm.Client {
	return map[llm.API]llm.Client{
		llm.APIAnthropic: anthropic.New(),
		llm.APIGemini:    gemini.New(),
		llm.APIResponses: responses.New(),
		llm.APIChat:      chat.New(),
		llm.APIScript:    &script.Client{},
	}
}

// Usable returns why no request to m could succeed, or nil.
func (u *User) Usable(ctx context.Context, m *llm.Model) error {
	if formats()[m.API] == nil {
		return unspoken(m)
	}
	if m.API == llm.APIScript {
		_, err := script.Load(m.ID)
		return err
	}
	_, err := u.Keys.Auth(ctx, m)
	return err
}

func unspoken(m *llm.Model) error {
	return fault.New(fault.Usage, "%s uses the API %q, which pcop does not speak", m, m.API).
		WithHint("in models.json, use %s, %s, %s or %s", llm.APIChat, llm.APIResponses, llm.APIAnthropic, llm.APIGemini)
}

// newClient builds the one door to models: the rate limiter, then the meter,
// then the model's key and wire format.
func (p *Project) newClient() llm.Client {
	clients := formats()
	send := func(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Message, error) {
		signed := *req
		client := clients[req.Model.API]
		auth, err := p.Keys.Auth(ctx, req.Model)
		if client == nil {
			err = unspoken(req.Model)
		}
		if err != nil {
			return llm.NewReply(req).Fail(ctx, err)
		}
		signed.Auth, signed.Silence = auth, p.Settings.Silence()
		reply, err := client.Stream(ctx, &signed, emit)
		// A server may quote the key that it refuses.
		reply.ErrorMessage = p.Secrets.Mask(reply.ErrorMessage)
		return reply, p.Secrets.MaskError(err)
	}
	return retry.Limit(&ledger.Meter{
		Next: llm.ClientFunc(send), Account: p.Account, Price: p.Catalog.PriceOf,
		Warn: func(err error) { p.Warn(err.Error()) },
	})
}

// newRetrier returns the retries of one conversation, as the settings want them.
func (p *Project) newRetrier() *retry.Client {
	settings := p.Settings.Retry
	policy := retry.DefaultPolicy
	policy.Retries, policy.Base = settings.MaxRetries, time.Duration(settings.BaseDelayMS)*time.Millisecond
	client := retry.New(p.Client, policy)
	client.SetEnabled(settings.Enabled)
	return client
}
