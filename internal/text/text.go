// Package text holds the few string operations that several layers share.
package text

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFile is the largest config, pipeline or prompt file that pcop reads.
const MaxFile = 1 << 20

// ReadFile returns a file that a person wrote, as [Read] does.
func ReadFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return Read(f, path, MaxFile)
}

// Read returns r as UTF-8 with no byte order mark and LF line ends. It refuses
// more than limit bytes; name is for that error.
func Read(r io.Reader, name string, limit int) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(data) > limit {
		return "", fmt.Errorf("%s is over the limit of %s", name, Size(limit))
	}
	data, _, err = transform.Bytes(xunicode.BOMOverride(transform.Nop), data)
	lineEnd := "\r\n"
	if !bytes.Contains(data, []byte("\n")) {
		lineEnd = "\r"
	}
	return strings.ReplaceAll(string(data), lineEnd, "\n"), err
}

// Plain removes escape sequences and control codes, other than tab and line
// feed, so that s cannot act on a terminal.
func Plain(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, ansi.Strip(s))
}

// Line returns s as one plain line of at most n bytes.
func Line(s string, n int) string { return Head(strings.Join(strings.Fields(Plain(s)), " "), n) }

const ellipsis = "…"

// Head returns the start of s in at most n bytes, marked if it was cut.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	end := max(n-len(ellipsis), 0)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + ellipsis
}

// Tail returns the end of s in at most n bytes, marked if it was cut.
func Tail(s string, n int) string {
	if len(s) <= n {
		return s
	}
	start := min(len(s)-n+len(ellipsis), len(s))
	for start < len(s) && !utf8.RuneStart(s[start]) {
		start++
	}
	return ellipsis + s[start:]
}

// Count returns "1 file" or "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Size returns a number of bytes as people write it.
func Size(n int) string {
	switch {
	case n >= 1<<20:
		return fmt.Sprintf("%.4g MB", float64(n*10>>20)/10)
	case n >= 1<<10:
		return fmt.Sprintf("%.4g KB", float64(n*10>>10)/10)
	}
	return fmt.Sprintf("%d B", n)
}

// Dollars returns an amount with enough digits to tell small ones apart.
func Dollars(usd float64) string {
	if usd == 0 || usd >= 0.1 {
		return fmt.Sprintf("$%.2f", usd)
	}
	return fmt.Sprintf("$%.4f", usd)
}

// Closest returns the candidate that word is most likely a slip for, or "".
func Closest(word string, candidates []string) string {
	best, bestDistance := "", len(word)/3+2
	for _, c := range candidates {
		if d := distance(strings.ToLower(word), strings.ToLower(c)); d < bestDistance {
			best, bestDistance = c, d
		}
	}
	return best
}

// distance is the Levenshtein distance between two short strings.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			change := diagonal
			if a[i] != b[j] {
				change++
			}
			diagonal, row[j+1] = row[j+1], min(change, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// Tokens returns a count of tokens in a few characters: 950, 12.3k, 1.05M.
func Tokens(n int) string {
	switch {
	case n >= 999_500:
		return strconv.FormatFloat(math.Round(float64(n)/1e4)/100, 'f', -1, 64) + "M"
	case n >= 1000:
		return fmt.Sprintf("%.3gk", float64(n)/1e3)
	}
	return strconv.Itoa(n)
}
