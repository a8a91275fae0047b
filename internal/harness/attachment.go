package harness

import (
	"context"
	"fmt"
	"strings"

	"pcop/internal/fault"
)

// Attachment returns a file as it follows a task's message, with the project's
// rules for it. From then on it counts as read.
func (h *Harness) Attachment(ctx context.Context, file string) (string, error) {
	page, err := h.Files.Show(ctx, "./"+file)
	if err != nil {
		return "", fault.New(fault.Rejected, "%s cannot be read: %w", file, err)
	}
	shown := fmt.Sprintf("\n\nThe file as it stands, so there is no need to read it:\n<file path=%q>\n%s\n</file>", file, strings.TrimSuffix(page.String(), "\n"))
	if rules := h.Tracker.Touch(file); rules != "" {
		shown += "\n\n" + rules
	}
	return shown, nil
}
