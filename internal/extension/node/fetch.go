package node

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"

	"pcop/internal/extension/js"
)

type fetchArgs struct {
	URL, Method string
	Headers     [][2]string
	Body        Data
	Redirect    string
}

// fetch reports a response's head as progress, and then each piece of its body.
func fetch(ctx context.Context, a fetchArgs) error {
	req, err := http.NewRequestWithContext(ctx, a.Method, a.URL, bytes.NewReader(a.Body.bytes()))
	if err != nil {
		return err
	}
	for _, header := range a.Headers {
		req.Header.Add(header[0], header[1])
	}
	var client http.Client
	if a.Redirect == "manual" || a.Redirect == "error" {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, statusText, _ := strings.Cut(resp.Status, " ")
	js.Progress(ctx, map[string]any{"status": resp.StatusCode, "statusText": statusText, "url": resp.Request.URL.String(), "headers": FlatHeaders(resp.Header)})
	_, err = io.Copy(progressWriter(func(piece []byte) { js.Progress(ctx, piece) }), http.MaxBytesReader(nil, resp.Body, maxData))
	return err
}

// FlatHeaders returns headers as JavaScript has them: one value to a lower-case name.
func FlatHeaders(headers http.Header) map[string]string {
	flat := make(map[string]string, len(headers))
	for name, values := range headers {
		flat[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	return flat
}

type progressWriter func([]byte)

func (report progressWriter) Write(p []byte) (int, error) {
	report(p)
	return len(p), nil
}
